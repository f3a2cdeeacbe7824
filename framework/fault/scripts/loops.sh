# detach_loops [NAME]: frees the loop devices of the volumes of podproof's CSI driver of that name, or of each
# on this node. They are the host's, and would outlast the node.
detach_loops() {
	for driver in /var/lib/podproof/*/${1:-*.podproof.io}; do
		for device in $(grep -lsF "${driver##*/}/" /sys/block/loop*/loop/backing_file | cut -d / -f 4); do losetup --detach "/dev/$device" || true; done
	done
}

# It follows power-cut.sh and scratch.sh, on a node that has scratch disks.
inject() {
	[ -e "$disks" ] || fail "the node has no scratch disks"
	echo unsynced >"$disks/kubelet/canary"
	# Nothing may write between the loss of the disks and its own death.
	kill -s STOP "$(main_pid "$KUBELET_UNIT")" "$(main_pid "$RUNTIME_UNIT")"
	trap 'systemctl kill --signal CONT "$KUBELET_UNIT" "$RUNTIME_UNIT" || true' EXIT
	for disk in kubelet runtime; do "$witness" drop-writes "$disks/$disk" "$disks/$disk.img"; done
	cut_power
	# Mounts that give the kubelet other settings would go with its folder.
	covers=
	while mountpoint -q "$KUBELET_CONFIG"; do
		cover=$(mktemp -p "$PWD")
		covers="$cover $covers"
		mount --bind "$KUBELET_CONFIG" "$cover"
		umount "$KUBELET_CONFIG"
	done
	for disk in kubelet runtime; do
		unmount_disk "$disk"
		mount_disk "$disk"
		cover_folders "$disk"
	done
	for cover in $covers; do mount --bind "$cover" "$KUBELET_CONFIG" && umount "$cover"; done
	[ ! -s "$disks/kubelet/canary" ] || fail "a file that was never synced has kept its data"
	rm -f "$disks/kubelet/canary"
	prove canary lost
	prove emptyFiles "$(find "$disks/kubelet" "$disks/runtime" -xdev -type f -empty | wc -l)"
}
undo() { restore_power; }

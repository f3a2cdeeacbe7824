# The spec sets $mebibytes, $disk, which is kubelet or runtime, and $disks as for scratch.sh.
inject() {
	mountpoint -q "$disks/$disk" || fail "the node has no scratch disks"
	fallocate -l "${mebibytes}MiB" "$disks/$disk/ballast"
	prove bytesTaken "$(stat -c %s "$disks/$disk/ballast")"
}
undo() { rm -f "$disks/$disk/ballast"; }

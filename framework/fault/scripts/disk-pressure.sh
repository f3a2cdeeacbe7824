# The spec sets $mebibytes, and $disks as for scratch.sh.
inject() {
	mountpoint -q "$disks/kubelet" || fail "the node has no scratch disks"
	fallocate -l "${mebibytes}MiB" "$disks/kubelet/ballast"
	prove bytesTaken "$(stat -c %s "$disks/kubelet/ballast")"
}
undo() { rm -f "$disks/kubelet/ballast"; }

# The spec sets $config to the new configuration, and $program to another kubelet or to nothing.
inject() {
	printf %s "$config" >config
	mount --bind config "$KUBELET_CONFIG"
	[ -z "$program" ] || mount --bind "$program" "$KUBELET_PROGRAM"
	stop_unit "$KUBELET_UNIT" TERM
	start_unit "$KUBELET_UNIT"
}
undo() {
	trap 'systemctl restart "$KUBELET_UNIT"' EXIT
	umount --lazy "$KUBELET_CONFIG"
	[ -z "$program" ] || umount --lazy "$KUBELET_PROGRAM"
}

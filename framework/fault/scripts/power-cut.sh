# Kills all that a power cut would, and removes what would not survive one.
in_pod_cgroups() { find /sys/fs/cgroup -depth -path '*kubepods*' "$@" 2>/dev/null || true; }
pod_processes() { in_pod_cgroups -name cgroup.procs -exec cat {} + | sort -u; }
kill_pods() {
	processes=$(pod_processes)
	[ -n "$processes" ] || return 0
	kill -s KILL $processes 2>/dev/null
	thaw_pods
	return 1
}
# A monitor is the process that a runtime leaves beside each container. A shim may still be the script that launches it.
case $RUNTIME in
containerd) monitors='^(/bin/sh )?[^ ]*containerd-shim' ours='-namespace k8s.io' state=/run/containerd ;;
crio) monitors='^[^ ]*conmon' ours='/run/crio' state='/run/crio /run/containers/storage /run/runc /run/crun' ;;
esac
no_monitors() { ! pkill --signal KILL -f "$monitors"; }
unmount_under() {
	findmnt -rn -o TARGET | grep "^$1" | sort -r | xargs -r umount --lazy
}

cut_power() {
	[ -n "$RUNTIME" ] || fail "no systemd service runs containerd or crio"
	if pgrep -af "$monitors" | grep -qv -e "$ours"; then
		fail "the node also runs containers that are not pods, which a simulated power cut would break"
	fi

	# These go first, so that none records how the containers ended.
	stop_unit "$KUBELET_UNIT" KILL
	stop_unit "$RUNTIME_UNIT" KILL
	end_pods
	[ "$killed" -gt 0 ] || [ -n "${may_be_idle:-}" ] || fail "no pod had a process to kill"
	prove podProcessesKilled "$killed"
}
end_pods() {
	await "the containers' monitors are dead" no_monitors
	killed=$(pod_processes | wc -l)
	await "the pods' processes are dead" kill_pods

	# A kubelet that finds its pods' old cgroups stalls for a minute.
	systemctl stop '*kubepods.slice'
	in_pod_cgroups -type d -exec rmdir {} +
	detach_loops
	for dir in $state "$KUBELET_ROOT/pods" "$KUBELET_ROOT/plugins/kubernetes.io/csi/.*\.podproof\.io"; do unmount_under "$dir/"; done
	rm -rf $state
	if [ "$RUNTIME" = crio ]; then
		unmount_under '/var/lib/containers/storage/overlay/.*/merged'
		namespaces='/run/*ns/????????-????-????-????-????????????'
	else
		namespaces='/run/netns/cni-*'
	fi
	for pin in $namespaces; do umount --lazy "$pin" || true; done
	rm -f $namespaces
}
restore_power() {
	[ -e "$KUBELET_UNIT.pid" ] || return 0
	# The kubelet must come back even if the proof for the runtime fails.
	trap 'systemctl start "$KUBELET_UNIT"' EXIT
	start_unit "$RUNTIME_UNIT"
	start_unit "$KUBELET_UNIT"
}

inject() { cut_power; }
undo() { restore_power; }

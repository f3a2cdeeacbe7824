# Kills all that a power cut would, and removes what would not survive one.
pod_cgroups() { find /sys/fs/cgroup -type d -name '*kubepods*' -prune; }
pod_processes() {
	pod_cgroups | xargs -r -I DIR find DIR -name cgroup.procs -exec cat {} + 2>/dev/null | sort -u
}
kill_pods() {
	processes=$(pod_processes)
	[ -n "$processes" ] || return 0
	kill -s KILL $processes 2>/dev/null
	return 1
}
# A shim may still be the script that launches it.
no_shims() { ! pkill --signal KILL -f '^(/bin/sh )?[^ ]*containerd-shim'; }
unmount_under() {
	findmnt -rn -o TARGET | grep "^$1" | sort -r | xargs -r umount --lazy
}

inject() {
	[ "$RUNTIME" = containerd ] || fail "a power cut can be simulated only with containerd, and the runtime is ${RUNTIME:-unknown}"
	if pgrep -af '^[^ ]*containerd-shim' | grep -qv -e '-namespace k8s.io'; then
		fail "containerd also runs containers that are not pods, which a simulated power cut would break"
	fi

	# These go first, so that none records how the containers ended.
	stop_unit "$KUBELET_UNIT" KILL
	stop_unit "$RUNTIME_UNIT" KILL
	await "the shims are dead" no_shims
	killed=$(pod_processes | wc -l)
	[ "$killed" -gt 0 ] || fail "no pod had a process to kill"
	await "the pods' processes are dead" kill_pods
	prove podProcessesKilled "$killed"

	# A kubelet that finds its pods' old cgroups stalls for a minute.
	systemctl stop '*kubepods.slice'
	pod_cgroups | xargs -r -I DIR find DIR -depth -type d -exec rmdir {} + 2>/dev/null || true
	unmount_under /run/containerd/
	unmount_under /run/netns/cni-
	unmount_under "$KUBELET_ROOT/pods/"
	rm -rf /run/containerd /run/netns/cni-*
}
undo() {
	[ -e "$KUBELET_UNIT.pid" ] || return 0
	# The kubelet must come back even if the proof for the runtime fails.
	trap 'systemctl start "$KUBELET_UNIT"' EXIT
	start_unit "$RUNTIME_UNIT"
	start_unit "$KUBELET_UNIT"
}

# The spec sets $pods, which are UIDs. The cgroup driver systemd writes their dashes as underscores.
pause_of() {
	for pid in $(find /sys/fs/cgroup/ -path "*pod$(echo "$1" | tr - '?')*" -name cgroup.procs -exec cat {} + 2>/dev/null | sort -u); do
		! grep -qsx pause "/proc/$pid/comm" || echo "$pid"
	done
}
inject() {
	for pod in $pods; do
		pid=$(pause_of "$pod")
		[ -n "$pid" ] || fail "pod $pod has no pause process"
		kill -s KILL "$pid"
		await "the sandbox of pod $pod is dead" test ! -e "/proc/$pid/exe"
		prove "$pod.pausePID" "$pid"
	done
}
undo() { :; }

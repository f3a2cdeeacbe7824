# Runs before both scripts of every change. These variables describe the node:
# KUBELET_UNIT, KUBELET_PROGRAM, KUBELET_CONFIG, KUBELET_KUBECONFIG, KUBELET_ROOT, RUNTIME and RUNTIME_UNIT.
exec >>log 2>&1
set -eu

prove() { echo "$1=$2" >>proof; }
fail() {
	echo "$*"
	exit 1
}
main_pid() { systemctl show -p MainPID --value "$1"; }

# await WHAT COMMAND...: waits up to a minute for the command to succeed.
await() {
	what=$1
	shift
	if "$@"; then return; fi
	for try in $(seq 128); do
		if [ "$try" -le 10 ]; then sleep 0.1; else sleep 0.5; fi
		if "$@"; then return; fi
	done
	fail "gave up waiting until $what"
}

# stop_unit UNIT SIGNAL: ends a unit's main process with TERM or KILL, and keeps it down.
stop_unit() {
	[ -n "$1" ] || fail "no systemd service runs containerd or crio"
	pid=0
	# Units that require this one stop with it, as some nodes' kubelets do with containerd.
	for word in $(systemctl show -p MainPID -p RequiredBy -p BoundBy --value "$1"); do
		case $word in
		*.*) if systemctl --quiet is-active "$word"; then echo "$word"; fi ;;
		*) pid=$word ;;
		esac
	done >"$1.dependents"
	[ "$pid" -gt 0 ] || fail "$1 is not running"
	echo "$pid" >"$1.pid"
	[ "$2" = TERM ] || kill -s "$2" "$pid"
	systemctl stop "$1"
	await "$1 is dead" test ! -e "/proc/$pid/exe"
	prove "$1.signal" "$2"
	prove "$1.oldPID" "$pid"
}

# start_unit UNIT: brings back what stop_unit ended.
start_unit() {
	systemctl reset-failed "$1" || true
	systemctl start "$1" $(cat "$1.dependents" 2>/dev/null)
	pid=$(main_pid "$1")
	[ "$pid" -gt 0 ] && [ "$pid" != "$(cat "$1.pid")" ] || fail "$1 has no new process"
	prove "$1.newPID" "$pid"
}

# The spec sets $threads and $witness.
unit=${PWD##*/}-threads
taken() { sed -n 's/^Threads:\s*//p' "/proc/$(main_pid "$unit")/status"; }
has_taken() { [ "$(taken)" -ge "$threads" ]; }
inject() {
	systemd-run --quiet --collect --unit "$unit" -p TasksMax=infinity -p KillSignal=SIGKILL "$witness" threads "$threads"
	await "$threads threads have started" has_taken
	prove threadsTaken "$(taken)"
}
undo() { ! systemctl --quiet is-active "$unit" || systemctl stop "$unit"; }

# The program of every container. It journals its start, SIGTERM and exit, and
# then does as $RUNS says for this run, or as it is told.
self=/podproof/$POD.$CONTAINER
run=$(($(grep -c " $POD $CONTAINER [0-9]* start$" /podproof/journal) + 1))
log() {
	read -r uptime _ </proc/uptime
	echo "$uptime $POD $CONTAINER $run $*" >>/podproof/journal
}
quit() {
	log exit "$1"
	exit "$1"
}
on_term() {
	log term
	[ -n "$LINGER" ] || quit 143
	echo fail >"$self.readiness-probe"
}
trap on_term TERM
[ -p "$self" ] || mkfifo "$self"
exec 3<>"$self"
log start
echo "$run" >/tmp/run

n=0
for code in $RUNS; do
	n=$((n + 1))
	[ "$n" -lt "$run" ] || break
done
[ "$code" -lt 0 ] || quit "$code"

# The pipe is only a doorbell, since a read that times out loses what it had
# read. The time-out covers a signal that arrives just before the read.
while :; do
	read -r -t 1 _ <&3
	[ -e "$self.order" ] || continue
	read -r order argument <"$self.order"
	rm "$self.order"
	case $order in
	exit) quit "$argument" ;;
	fill) dd if=/dev/zero of=/dev/shm/fill bs=1M count="$argument" && log fill "$argument" ;;
	esac
done

# A probe. $1 is its kind, and $2 its answer until the spec gives another.
until [ -s /tmp/run ]; do usleep 20000; done
read -r run </tmp/run
answer=$2
[ ! -s "/podproof/$POD.$CONTAINER.$1" ] || read -r answer <"/podproof/$POD.$CONTAINER.$1"
read -r uptime _ </proc/uptime
echo "$uptime $POD $CONTAINER $run $1 $answer" >>/podproof/journal
[ "$answer" = pass ]

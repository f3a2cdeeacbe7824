# The agent. It runs the scripts that the runner leaves in ConfigMaps, and puts
# what they print beside them. It needs the API server and nothing else.
. ./settings

now() { cut -d . -f 1 /proc/uptime; }
api() {
	path=$1
	shift
	curl --silent --fail --noproxy '*' --config credentials --config address --connect-timeout 8 "$@" "$server/api/v1/namespaces/$namespace/$path"
}
# The address that the launch found spares each call a slow name server, until it fails.
look_up() {
	[ $(($(now) - $(cat heard))) -lt 15 ] || : >address
	sleep 1
}
encode() { tail -c 600000 "$1" | base64 | tr -d '\n'; }

# fetch NAME prints a request's standard input. One named feed-COUNT-* has that
# many pieces of a gzip file, in the ConfigMaps NAME-0, NAME-1 and so on.
fetch() {
	case $1 in feed-*) count=${1#feed-} piece=0 ;; *) return 0 ;; esac
	while [ "$piece" -lt "${count%%-*}" ]; do
		api "configmaps/$1-$piece" --show-error --output "$work/piece" --max-time 60 --retry 5 || return
		tr '"' '\n' <"$work/piece" | sed -n '/^piece$/{n;n;p;}' | base64 -d >>"$work/packed" || return
		piece=$((piece + 1))
	done
	gzip -d <"$work/packed"
}

# answer NAME SCRIPT: a watch that begins again repeats what is unanswered, and
# the folder keeps that from running twice.
answer() {
	work=requests/$1
	mkdir "$work" 2>/dev/null || return 0
	echo "$2" | base64 -d >"$work/script"
	{ fetch "$1" >"$work/in" && sh -e "$work/script" <"$work/in"; } >"$work/out" 2>"$work/err"
	status=$?
	[ "$status" != 0 ] || : >"$work/err"
	printf '{"metadata": {"labels": null}, "data": {"status": "%s"}, "binaryData": {"out": "%s", "err": "%s"}}' \
		"$status" "$(encode "$work/out")" "$(encode "$work/err")" >"$work/answer"
	api "configmaps/$1" --request PATCH --header 'Content-Type: application/merge-patch+json' \
		--data-binary "@$work/answer" --output /dev/null --max-time 20 --retry 5
	rm "$work"/*
	case $1 in leave-*) systemctl stop --no-block "${prefix}agent" ;; esac
}

mkdir -p requests
now >heard
: >beat
while [ $(($(now) - $(cat heard))) -lt "$patience" ]; do
	{ api "configmaps?watch=1&timeoutSeconds=10&labelSelector=podproof.io/agent+in+($id,all)" --show-error --no-buffer --max-time 20 || look_up; } |
		while read -r event; do
			case $event in '{"type":"DELETED"'*) continue ;; *'"request":"'*) ;; *) continue ;; esac
			request=${event#*'"request":"'}
			request=${request%%'"'*}
			case $request in
			"$(cat beat)") ;;
			'beat '*) echo "$request" >beat && now >heard ;;
			*) answer "${request% *}" "${request#* }" </dev/null & ;;
			esac
		done
done
echo "the runner has been silent for $patience s"

# The spec sets $spared, the group of podproof's agent, which must still reach the API server.
chain=podproof-${PWD##*-}
# filter ADDRESS ARGUMENT...: runs the iptables of that address's family.
filter() {
	case $1 in *:*) tool=ip6tables ;; *) tool=iptables ;; esac
	shift
	if ! grep -qsx "$tool" tools; then
		echo "$tool" >>tools
		"$tool" -w -N "$chain"
		"$tool" -w -I INPUT -j "$chain"
		"$tool" -w -N "$chain-out"
		"$tool" -w -I OUTPUT -j "$chain-out"
	fi
	"$tool" -w "$@"
}
dropped() { for tool in $(cat tools); do "$tool" -w -nvxL "$chain-out"; done | awk '$3 == "DROP" || $3 == "REJECT" { sum += $1 } END { print sum + 0 }'; }
has_dropped() { [ "$(dropped)" -gt 0 ]; }

inject() {
	server=$(sed -n 's|.*server"\?: *["'\'']\?https\?://\([^/"'\'' ]*\).*|\1|p' "$KUBELET_KUBECONFIG" | head -n 1)
	[ -n "$server" ] || fail "the kubelet's kubeconfig, $KUBELET_KUBECONFIG, names no server"
	case $server in *] | *[!0-9]) server=$server:443 ;; *:*) ;; *) server=$server:443 ;; esac
	host=$(echo "${server%:*}" | tr -d '[]') port=${server##*:}
	addresses=$(getent ahosts "$host" | cut -d " " -f 1 | sort -u)
	[ -n "$addresses" ] || fail "$host has no address"
	for address in $addresses; do
		others="-p tcp -d $address --dport $port -m owner ! --gid-owner $spared --suppl-groups"
		# A kubelet that starts would wait a minute for two connections to time out, and the control plane would give its node up meanwhile.
		filter "$address" -A "$chain-out" $others --syn -j REJECT
		filter "$address" -A "$chain-out" $others -j DROP
	done
	# What comes in has no owner, so the kubelet's connections are named one by one.
	for own in $(ss -Htnp "dport = :$port" | grep -F "pid=$(main_pid "$KUBELET_UNIT")," | awk '{ print $4 }'); do
		filter "${own%:*}" -A "$chain" -p tcp --sport "$port" --dport "${own##*:}" -j DROP
	done
	await "a packet for the API server has been dropped" has_dropped
}
undo() {
	[ -e tools ] || return 0
	prove packetsDropped "$(dropped)"
	for tool in $(cat tools); do
		# A real boot has removed them.
		"$tool" -w -D INPUT -j "$chain" || true
		"$tool" -w -D OUTPUT -j "$chain-out" || true
		for name in "$chain" "$chain-out"; do
			! "$tool" -w -F "$name" || "$tool" -w -X "$name"
		done
	done
}

# Runs in a privileged pod, in the node's own file system. It checks that the
# node can be driven, and only then starts the agent. Its last words say why not.
refuse() {
	echo "$*"
	exit 1
}
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
[ -d /run/systemd/system ] || refuse "it does not run systemd"
for unit in $UNITS; do
	systemctl --quiet is-active "$unit" || refuse "it has no active systemd unit named $unit"
done
for program in $PROGRAMS; do
	command -v "$program" >/dev/null || refuse "it has no $program"
done
if systemctl --quiet is-active "${PREFIX}agent"; then exit; fi

umask 077
dir=/run/${PREFIX}agent
mkdir -p "$dir"
cd "$dir"
trap 'rm -rf "$dir"' EXIT
printf '%s\n' "$CA" >ca
printf 'cacert = "%s/ca"\nheader = "Authorization: Bearer %s"\n' "$dir" "$TOKEN" >credentials

# The kubelet's own address for the API server works with no Service proxy.
kubeconfig=$(tr '\0' '\n' <"/proc/$(systemctl show -p MainPID --value kubelet)/cmdline" | sed -n -e 's/^--kubeconfig=//p' -e '/^--kubeconfig$/{n;p;}')
servers="$(sed -n 's/^ *server: *//p' "$kubeconfig" 2>/dev/null | tr -d "\"'") https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT"
for server in $servers ''; do
	[ -n "$server" ] || refuse "it cannot reach the API server with curl, at any of" $servers
	if address=$(curl --silent --fail --noproxy '*' --config credentials --max-time 15 --output /dev/null \
		--write-out '%{remote_ip}' "${server%/}/version"); then break; fi
done
case $address in *:*) address="[$address]" ;; esac
echo "connect-to = \"::$address:\"" >address

printf "%s='%s'\n" server "${server%/}" namespace "$NAMESPACE" prefix "$PREFIX" id "$ID" patience "$PATIENCE" >settings
printf '%s\n' "$AGENT" >agent
printf '%s\n' "$LEAVE" >leave
systemd-run --quiet --collect --unit "${PREFIX}agent" -p WorkingDirectory="$dir" -p TimeoutStopSec=300 \
	-p 'ExecStopPost=-/bin/sh leave' -p "ExecStopPost=/bin/rm -rf $dir" /bin/sh agent
trap - EXIT

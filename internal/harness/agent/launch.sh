# Runs in a privileged pod, in the node's own file system, with the witness as its input.
# It checks that the node can be driven, and only then starts the agent. Its last words say why not.
refuse() {
	echo "$*"
	exit 1
}
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
[ -d /run/systemd/system ] || refuse "it does not run systemd"
for program in $PROGRAMS; do
	command -v "$program" >/dev/null || refuse "it has no $program"
done
if systemctl --quiet is-active "${PREFIX}agent"; then exit; fi

# A kubelet in another PID namespace belongs to a cluster that runs inside a pod.
kubelet=
for name in $(grep -lsx kubelet /proc/[0-9]*/comm); do
	if [ "${name%/comm}/ns/pid" -ef /proc/1/ns/pid ]; then kubelet=${name%/comm}; fi
done
[ -n "$kubelet" ] || refuse "it runs no process named kubelet"

# The witness is not beside the agent's other files, since /run is often mounted noexec.
dir=/run/${PREFIX}agent store=/var/lib/podproof
witness=$store/$WITNESS
trap 'rm -rf "$dir" "$witness" "$witness.new"; rmdir "$store" 2>/dev/null' EXIT
umask 022
mkdir -p "$store"
cat >"$witness.new"
sum=$(sha256sum <"$witness.new")
[ "${sum%% *}" = "$SUM" ] || refuse "the witness arrived with the SHA-256 ${sum%% *}, and not $SUM"
chmod 755 "$witness.new"
sync "$witness.new"
mv -f "$witness.new" "$witness"
"$witness" check || refuse "it cannot run programs from $store, which must not be mounted noexec"

umask 077
mkdir -p "$dir"
cd "$dir"
# The kubelet's own address for the API server works with no Service proxy.
kubeconfig=$(tr '\0' '\n' <"$kubelet/cmdline" | sed -n -e 's/^--kubeconfig=//p' -e '/^--kubeconfig$/{n;p;}')
"$witness" connect $(sed -n 's/^ *server: *//p' "$kubeconfig" 2>/dev/null | tr -d "\"'") >settings
printf '%s\n' "prefix=$PREFIX" "$LEAVE" >leave
# SELinux may keep systemd from starting a program under /var/lib, but not a shell.
systemd-run --quiet --collect --unit "${PREFIX}agent" -p WorkingDirectory="$dir" -p TimeoutStopSec=300 \
	-p 'ExecStopPost=-/bin/sh leave' -p "ExecStopPost=/bin/rm -rf $dir" /bin/sh -c "exec $witness agent <settings"
trap - EXIT

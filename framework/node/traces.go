package node

import (
	"context"
	"path"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// traces takes the kubelet's root, the witness and the runtime's socket, and then the name, the UID and the IP addresses of each pod.
// systemd's cgroups have underscores for a UID's dashes. host-local has a file for each address, which names the sandbox that has it.
const traces = `
root=$1 owners=$("$2" ` + protocol.Owners + ` "$3"); shift 3
cgroups=$(find /sys/fs/cgroup/ -type d -name '*pod*' 2>/dev/null | tr _ -)
rules=$(iptables-save -t nat 2>/dev/null || true)
while [ $# -gt 0 ]; do
	found=
	case $cgroups in *"pod$2"*) found="$found cgroup" ;; esac
	[ ! -e "$root/pods/$2" ] || found="$found folder"
	! grep -qF "/pods/$2/" /proc/1/mountinfo || found="$found mount"
	[ ! -e /var/log/pods/*_"$2" ] || found="$found logs"
	for kind in container sandbox; do
		case $owners in *"$kind $2 "*) found="$found $kind" ;; esac
	done
	for ip in $3; do
		holder=$(cat /var/lib/cni/networks/*/"$ip" /run/cni-ipam-state/*/"$ip" 2>/dev/null | head -c 64)
		if [ -z "$holder" ] || ! echo "$owners" | grep -F " $holder" | grep -qvF " $2 "; then
			[ -z "$holder" ] || found="$found address"
			! echo "$rules" | grep CNI-DN | grep -qF -e "--to-destination $ip:" || found="$found host-port"
		fi
	done
	echo "$1=${found# }"
	shift 3
done`

// Traces says, by the name of each pod, which of these the node has of it, with spaces between them:
// cgroup, folder, mount, logs, container, sandbox, address and host-port. It looks for each of PodIPs, and needs Prepare.
func (w Workloads) Traces(ctx context.Context, pods ...*v1.Pod) (map[string]string, error) {
	d, err := w.node.described(ctx)
	if err != nil {
		return nil, err
	}
	args := []string{d.KubeletRoot, path.Join(w.dir, protocol.Program), d.Socket}
	for _, pod := range pods {
		var addresses []string
		for _, ip := range pod.Status.PodIPs {
			addresses = append(addresses, ip.IP)
		}
		args = append(args, pod.Name, string(pod.UID), strings.Join(addresses, " "))
	}
	out, err := w.node.Run(ctx, traces, args...)
	return facts(out), err
}

package node

import (
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/types"
)

// traces takes the kubelet's root, and then the name and the UID of each pod. systemd's cgroups have underscores for a UID's dashes.
const traces = `
root=$1; shift
cgroups=$(find /sys/fs/cgroup/ -type d -name '*pod*' 2>/dev/null | tr _ -)
while [ $# -gt 0 ]; do
	found=
	case $cgroups in *"pod$2"*) found="$found cgroup" ;; esac
	[ ! -e "$root/pods/$2" ] || found="$found folder"
	! grep -qF "/pods/$2/" /proc/1/mountinfo || found="$found mount"
	echo "$1=${found# }"
	shift 2
done`

// Traces says, for each pod that the node has something of, which of "cgroup", "folder" and "mount" it has.
func (n Node) Traces(ctx context.Context, pods map[string]types.UID) (map[string]string, error) {
	d, err := n.described(ctx)
	if err != nil {
		return nil, err
	}
	args := []string{d.KubeletRoot}
	for name, uid := range pods {
		args = append(args, name, string(uid))
	}
	out, err := n.Run(ctx, traces, args...)
	found := facts(out)
	maps.DeleteFunc(found, func(_, kinds string) bool { return kinds == "" })
	return found, err
}

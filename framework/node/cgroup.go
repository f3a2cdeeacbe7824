package node

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
)

// podsLimit finds the file of the memory limit that all pods share.
const podsLimit = `
cd /sys/fs/cgroup; [ ! -d memory ] || cd memory
cd "$(find . -maxdepth 2 -type d '(' -name kubepods -o -name '*kubepods.slice' ')' | head -n 1)"
[ -e memory.max ] && file=memory.max || file=memory.limit_in_bytes
`

// PodsMemoryLimit returns the limit, in bytes, of the cgroup that holds all pods.
func (n Node) PodsMemoryLimit(ctx context.Context) (string, error) {
	return n.Run(ctx, podsLimit+`cat "$file"`)
}

// SetPodsMemoryLimit changes that limit behind the kubelet's back.
func (n Node) SetPodsMemoryLimit(ctx context.Context, bytes string) error {
	_, err := n.Run(ctx, podsLimit+`echo "$1" >"$file"`, bytes)
	return err
}

// podLimits takes a pod's UID. The cgroup driver systemd writes its dashes as underscores.
const podLimits = `pod=$(echo "pod$1" | tr - .)
files=$(find /sys/fs/cgroup/ -path "*kubepods*pod${1%%-*}*" 2>/dev/null || true)
for file in 'memory\.(max|limit_in_bytes)' 'cpu\.(max|cfs_quota_us)' 'cpu\.(weight|shares)'; do
	cut -d ' ' -f 1 "$(echo "$files" | grep -E "$pod(\.slice)?/$file$" | head -n 1)"
done | xargs`

// PodLimits returns the memory limit, the CPU quota and the CPU weight of a pod's own cgroup, with spaces between them.
func (n Node) PodLimits(ctx context.Context, uid types.UID) (string, error) {
	return n.Run(ctx, podLimits, string(uid))
}

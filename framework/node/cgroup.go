package node

import "context"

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

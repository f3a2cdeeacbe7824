// Package node acts on the inside of a node: it injects faults, changes the
// kubelet, and controls the containers of package workload.
package node

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Node is a node that commands can run on as root.
type Node struct {
	Name  string
	Shell Shell
	// Prefix begins the names of the units that hold changes to it.
	Prefix string
	// Description is what Describe returned. Without it, the node is surveyed each time that it is needed.
	Description Description
}

// Run runs a shell script on the node, as Shell does.
func (n Node) Run(ctx context.Context, script string, args ...string) (string, error) {
	out, err := n.Shell.Run(ctx, script, args...)
	if err != nil {
		return "", fmt.Errorf("on node %s: %w", n.Name, err)
	}
	return out, nil
}

// Identify returns the digest of the program that the kubelet unit is running,
// and the node's cgroup version.
func (n Node) Identify(ctx context.Context) (digest, cgroup string, err error) {
	d, err := n.described(ctx)
	if err != nil {
		return "", "", err
	}
	const script = `program=/proc/$(systemctl show -p MainPID --value "$1")/exe
file=$(stat -L -c '%i-%s-%.9Z' "$program")
shift
for known; do case $known in "$file "*) echo "$known"; exit ;; esac; done
sum=$(sha256sum <"$program")
echo "$file $sum"`
	digests.Lock()
	defer digests.Unlock()
	found, err := n.Run(ctx, script, append([]string{d.KubeletUnit}, digests.known...)...)
	if err == nil && !slices.Contains(digests.known, found) {
		digests.known = append(digests.known, found)
	}
	_, sum, _ := strings.Cut(found, " ")
	return fmt.Sprintf("sha256:%.64s", sum), d.Cgroup, err
}

// digests has the inode, size, change time and digest of each kubelet so far, since reading one takes as much CPU as starting a container.
// Nodes of one image share the file.
var digests struct {
	sync.Mutex
	known []string
}

// KubeletKeepsExiting reports whether systemd has had to start the kubelet over and over, and returns the last error that it logged.
func (n Node) KubeletKeepsExiting(ctx context.Context) (lastWords string, exits bool) {
	const script = `[ "$(systemctl show -p NRestarts --value "$1")" -ge 5 ]
journalctl --no-pager -o cat -n 200 -u "$1" | grep -aE '^(panic:|[EF][0-9]{4} )' | tail -n 1 | cut -c 1-400`
	lastWords, err := n.Run(ctx, script, n.Description.KubeletUnit)
	return lastWords, err == nil
}

// KubeletPanic returns the first line of the kubelet's last panic within a time, or "".
func (n Node) KubeletPanic(ctx context.Context, within time.Duration) (string, error) {
	const script = `journalctl --no-pager -o cat --since "-$2s" -u "$1" | grep -aE '^(panic|fatal error): ' | tail -n 1 | cut -c 1-400`
	return n.Run(ctx, script, n.Description.KubeletUnit, fmt.Sprint(int(within.Seconds())))
}

// Boot returns something that changes when the node starts again, and only
// then. A node that is a container shares its kernel, so its init counts too.
func (n Node) Boot(ctx context.Context) (string, error) {
	return n.Run(ctx, `echo "$(cat /proc/sys/kernel/random/boot_id)/$(cut -d ' ' -f 22 /proc/1/stat)"`)
}

// PortsInUse returns the ports that the node's own sockets have.
func (n Node) PortsInUse(ctx context.Context) ([]int32, error) {
	out, err := n.Run(ctx, `cat /proc/net/tcp* /proc/net/udp* | sed -n 's/^ *[0-9]*: [0-9A-F]*:\([0-9A-F]*\) .*/\1/p' | sort -u`)
	var ports []int32
	for hex := range strings.FieldsSeq(out) {
		if port, err := strconv.ParseUint(hex, 16, 16); err == nil {
			ports = append(ports, int32(port))
		}
	}
	return ports, err
}

// Logs returns the lines of the node's system journal, from the last seconds,
// that hold some text. Every line holds the empty text.
func (n Node) Logs(ctx context.Context, seconds int, text string) (string, error) {
	return n.Run(ctx, `journalctl --no-pager -o short-iso-precise --since "$1" | grep -aF -e "$2" || true`, fmt.Sprintf("-%ds", seconds), text)
}

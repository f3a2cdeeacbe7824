// Package node acts on the inside of a node: it injects faults, changes the
// kubelet, and steers the containers of package workload.
package node

import (
	"context"
	"fmt"
	"os/exec"
	"slices"

	"github.com/podproof/podproof/internal/command"
)

// Node is a node that commands can run on as root.
type Node struct {
	Name string
	// Exec is a command line that runs its further arguments on the node, with
	// standard input attached.
	Exec []string
}

// Command returns a command that runs a shell script on the node. args become
// the script's $1, $2 and so on, so that they need no quoting.
func (n Node) Command(ctx context.Context, script string, args ...string) *exec.Cmd {
	line := slices.Concat(n.Exec, []string{"sh", "-ec", script, "sh"}, args)
	return command.New(ctx, line[0], line[1:]...)
}

// Run runs a shell script on the node, and returns what it printed.
func (n Node) Run(ctx context.Context, script string, args ...string) (string, error) {
	out, err := command.Output(n.Command(ctx, script, args...))
	if err != nil {
		return "", fmt.Errorf("on node %s: %w", n.Name, err)
	}
	return out, nil
}

// KubeletDigest returns the digest of the program that the kubelet unit is running.
func (n Node) KubeletDigest(ctx context.Context) (string, error) {
	sum, err := n.Run(ctx, `sha256sum <"/proc/$(systemctl show -P MainPID kubelet)/exe"`)
	return fmt.Sprintf("sha256:%.64s", sum), err
}

// Logs returns the node's system journal of the last seconds.
func (n Node) Logs(ctx context.Context, seconds int) (string, error) {
	return n.Run(ctx, `journalctl --no-pager -o short-iso-precise --since "$1"`, fmt.Sprintf("-%ds", seconds))
}

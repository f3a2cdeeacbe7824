package node

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"strconv"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// Workloads is the containers that one namespace runs on a node.
type Workloads struct {
	node Node
	dir  string
}

// Workloads returns the containers of a namespace.
func (n Node) Workloads(namespace string) Workloads {
	return Workloads{node: n, dir: workload.Dir(namespace)}
}

// Remove deletes the journal and the files beside it.
func (w Workloads) Remove(ctx context.Context) error {
	_, err := w.node.Run(ctx, `rm -rf "$1"`, w.dir)
	return err
}

// Follow opens the journal, as Shell does.
func (w Workloads) Follow(ctx context.Context) (io.ReadWriteCloser, error) {
	return w.node.Shell.Follow(ctx, path.Join(w.dir, "journal"))
}

// Tell has a running container do history.Exit or history.Fill.
func (w Workloads) Tell(ctx context.Context, pod, container string, action history.Action, argument int) error {
	// Opening the pipe for reading too keeps this from blocking on a dead container.
	const script = `[ -p "$1" ]; echo "$2" "$3" >"$1.new"; mv "$1.new" "$1.order"; echo 1<>"$1"`
	_, err := w.node.Run(ctx, script, w.file(pod, container), string(action), strconv.Itoa(argument))
	return err
}

// Alive reports whether a container's program is running, which it is while it
// holds its pipe open. It sees a death by SIGKILL, which the journal cannot.
func (w Workloads) Alive(ctx context.Context, pod, container string) (bool, error) {
	out, err := w.node.Run(ctx, `[ -p "$1" ]; if dd of="$1" oflag=nonblock count=0 2>/dev/null; then echo alive; fi`, w.file(pod, container))
	return out == "alive", err
}

// SetProbes changes what a container's probes answer from now on.
func (w Workloads) SetProbes(ctx context.Context, pod, container string, answer workload.Answer, kinds ...history.Action) error {
	args := []string{w.file(pod, container), string(answer)}
	for _, kind := range kinds {
		args = append(args, string(kind))
	}
	// The pipe wakes the container, which has to open or close the port of a TCP probe.
	const script = `self=$1 answer=$2; shift 2; for kind; do echo "$answer" >"$self.new"; mv "$self.new" "$self.$kind"; done; [ ! -p "$self" ] || echo 1<>"$self"`
	_, err := w.node.Run(ctx, script, args...)
	return err
}

func (w Workloads) file(pod, container string) string {
	return path.Join(w.dir, pod+"."+container)
}

// Runtime asks the node's container runtime, through CRI, for the containers of a namespace,
// or of all if that is empty, oldest first. It needs Prepare, and does not need the kubelet.
func (w Workloads) Runtime(ctx context.Context, namespace string) ([]history.RuntimeContainer, error) {
	found, err := w.RuntimeWithSandboxes(ctx, namespace)
	return found.Containers, err
}

// RuntimeWithSandboxes is Runtime, and also counts the sandboxes of a namespace's pods.
func (w Workloads) RuntimeWithSandboxes(ctx context.Context, namespace string) (history.Runtime, error) {
	out, err := w.askRuntime(ctx, protocol.Runtime, namespace)
	if err != nil {
		return history.Runtime{}, err
	}
	found := history.Runtime{Node: w.node.Name}
	if err := json.Unmarshal([]byte(out), &found); err != nil {
		return history.Runtime{}, fmt.Errorf("reading what the runtime of node %s has: %w", w.node.Name, err)
	}
	return found, nil
}

// RemoveContainer has the runtime remove each run of a container that has exited. It fails if there is none.
func (w Workloads) RemoveContainer(ctx context.Context, namespace, pod, container string) error {
	_, err := w.askRuntime(ctx, protocol.Remove, namespace, pod, container)
	return err
}

func (w Workloads) askRuntime(ctx context.Context, command string, args ...string) (string, error) {
	d, err := w.node.described(ctx)
	if err != nil {
		return "", err
	}
	return w.node.Run(ctx, `exec "$@"`, append([]string{path.Join(w.dir, protocol.Program), command, d.Socket}, args...)...)
}

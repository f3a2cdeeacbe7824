package node

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/witness"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// linkWitness makes the folder $1 with its journal, and links the node's witness,
// $2, into it. If the node has none, it prints the node's architecture.
const linkWitness = `
mkdir -p "$1"
touch "$1/journal"
[ -e "$2" ] || { uname -m; exit; }
link=$1/` + protocol.Program + `
[ "$2" -ef "$link" ] || ln -f "$2" "$link"
sync "$1" "${1%/*}"
"$link" ` + protocol.Check + ` || { echo "$link cannot be run; ${1%/*} must not be on a file system that is mounted noexec"; exit 1; }`

// storeWitness writes its input, whose SHA-256 must be $3, to $2. The file gets
// its name only when it is whole and on disk, so that a name is proof enough later.
const storeWitness = `
mkdir -p "${2%/*}"
draft=$2.$$
trap 'rm -f "$draft"' EXIT
cat >"$draft"
sum=$(sha256sum <"$draft")
[ "${sum%% *}" = "$3" ] || { echo "it arrived with the SHA-256 ${sum%% *}, and not $3"; exit 1; }
chmod 755 "$draft"
sync "$draft"
mv -f "$draft" "$2"`

// Prepare makes the journal and puts the witness beside it. Both must be there
// before the first container starts. The witness is sent only to a node that
// lacks it, and a node with an agent has it already.
func (w Workloads) Prepare(ctx context.Context) error {
	stored := path.Join(path.Dir(w.dir), witness.StoredName(w.node.Prefix))
	machine, err := w.node.Run(ctx, linkWitness, w.dir, stored)
	if err != nil || machine == "" {
		return err
	}
	if err := w.sendWitness(ctx, machine, stored); err != nil {
		return fmt.Errorf("sending the witness to node %s: %w", w.node.Name, err)
	}
	return nil
}

func (w Workloads) sendWitness(ctx context.Context, machine, stored string) error {
	arch, err := witness.Architecture(machine)
	if err != nil {
		return err
	}
	program, err := witness.Binary(ctx, arch)
	if err != nil {
		return err
	}
	shell, ok := w.node.Shell.(feeder)
	if !ok {
		shell = argumentFeeder{w.node.Shell, w.dir}
	}
	_, err = shell.Feed(ctx, program, storeWitness+linkWitness, w.dir, stored, fmt.Sprintf("%x", sha256.Sum256(program)))
	return err
}

// Runtime asks the node's container runtime, through CRI, for the namespace's
// containers, oldest first. It needs Prepare, and does not need the kubelet.
func (w Workloads) Runtime(ctx context.Context) ([]history.RuntimeContainer, error) {
	return w.runtime(ctx, path.Base(w.dir))
}

// RuntimeOfNode is Runtime for the containers of every namespace.
func (w Workloads) RuntimeOfNode(ctx context.Context) ([]history.RuntimeContainer, error) {
	return w.runtime(ctx, "")
}

func (w Workloads) runtime(ctx context.Context, namespace string) ([]history.RuntimeContainer, error) {
	d, err := w.node.described(ctx)
	if err != nil {
		return nil, err
	}
	out, err := w.node.Run(ctx, `exec "$@"`, path.Join(w.dir, protocol.Program), protocol.Runtime, d.Socket, namespace)
	if err != nil {
		return nil, err
	}
	var containers []history.RuntimeContainer
	if err := json.Unmarshal([]byte(out), &containers); err != nil {
		return nil, fmt.Errorf("reading what the runtime of node %s has: %w", w.node.Name, err)
	}
	return containers, nil
}

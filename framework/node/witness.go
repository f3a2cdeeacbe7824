package node

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"path"
	"slices"

	"github.com/podproof/podproof/internal/base/command"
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
	_, err = w.runWithInput(ctx, program, storeWitness+linkWitness, w.dir, stored, fmt.Sprintf("%x", sha256.Sum256(program)))
	return err
}

// pieceSize, once encoded, is within Linux's 128 KiB for one argument.
const pieceSize = 90 << 10

// runWithInput runs a script with standard input. Only an Exec has that, so any
// other Shell gets it slowly, through arguments and a file.
func (w Workloads) runWithInput(ctx context.Context, input []byte, script string, args ...string) (string, error) {
	if exec, ok := w.node.Shell.(Exec); ok {
		cmd := exec.command(ctx, script, args...)
		cmd.Stdin = bytes.NewReader(input)
		return command.Output(cmd)
	}
	file := path.Join(w.dir, "input-"+rand.Text())
	for piece := range slices.Chunk(input, pieceSize) {
		if _, err := w.node.Shell.Run(ctx, `printf %s "$2" | base64 -d >>"$1"`, file, base64.StdEncoding.EncodeToString(piece)); err != nil {
			return "", err
		}
	}
	return w.node.Shell.Run(ctx, `exec <"$1"; rm "$1"; shift`+"\n"+script, append([]string{file}, args...)...)
}

package node

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
)

// Change is something done to a node, and the way to take it back.
type Change struct {
	Name string
	// Do and Undo are shell scripts that share a working folder, and may use the
	// functions of fault.Prelude. Undo also runs if Do fails half-way.
	Do, Undo string
	// Limit is how long the change may last before the node undoes it by itself.
	Limit time.Duration
	// Hazard is set when it can harm other people's pods.
	Hazard guarantee.Hazard
}

// Held is a change that is in force.
type Held struct {
	node   Node
	change Change
	unit   string
	gone   bool
}

// The change is a transient systemd unit, outside every pod's cgroup: starting
// it does the change, and stopping it, or its time running out, undoes it. So
// the node recovers even if the runner is killed. Its folder is on disk, so that
// it can still be undone after a real reboot has taken the unit away. Changes that
// are stopped together are undone one at a time, the newest first.
const holdScript = `
dir=/var/lib/podproof/$1
earlier=$(ls /var/lib/podproof 2>/dev/null | sed -n "s/^${1%%hold-*}hold-.*/&.service/p" | tr '\n' ' ')
mkdir -p "$dir"
printf '%s\n' "$2" "$3" >"$dir/do"
printf '%s\n' "$2" 'touch undoing' "$4" 'touch undone' >"$dir/undo"
touch "$dir/proof"
systemd-run --quiet --collect --unit "$1" -p WorkingDirectory="$dir" -p RuntimeMaxSec="$5" \
	-p After="$earlier" -p TimeoutStartSec=120 -p TimeoutStopSec=120 \
	-p 'ExecStartPre=/bin/sh do' -p 'ExecStopPost=/bin/sh undo' sleep infinity || { cat "$dir/log"; exit 1; }`

// releaseScript prints the proof. With $2 set, it minds only that the change is gone.
const releaseScript = `
if [ -n "$2" ] && [ ! -e "/var/lib/podproof/$1" ]; then exit; fi
cd "/var/lib/podproof/$1"
if [ -e undoing ] && [ -z "$2" ]; then echo "it ran out before its release"; exit 1; fi
systemctl stop "$1" 2>/dev/null || true
[ -e undoing ] || sh undo || true
[ -e undone ] || { cat log; exit 1; }
cat proof
rm -r "$PWD"`

// Hold makes a change, and returns once it is in force. Even with an error the
// change may be in force, in part or in whole, so what it returns must be undone.
func (n Node) Hold(ctx context.Context, change Change) (*Held, error) {
	h := &Held{node: n, change: change, unit: n.Prefix + "hold-" + change.Name + "-" + strings.ToLower(rand.Text()[:6])}
	limit := strconv.Itoa(int(change.Limit.Seconds()))
	d, err := n.described(ctx)
	if err == nil {
		// Cancelling would not stop the node, only race with the undo.
		_, err = n.Run(context.WithoutCancel(ctx), holdScript, h.unit, d.variables()+fault.Prelude, change.Do, change.Undo, limit)
	}
	if err != nil {
		return h, fmt.Errorf("starting %s: %w", change.Name, err)
	}
	return h, nil
}

// Release undoes a change that is still in force, and returns the facts that its scripts proved.
func (h *Held) Release(ctx context.Context) (map[string]string, error) {
	out, err := h.release(ctx, "")
	return facts(out), err
}

// Proof returns the facts that a change which is still in force has proved so far.
func (h *Held) Proof(ctx context.Context) (map[string]string, error) {
	out, err := h.node.Run(ctx, `cat "/var/lib/podproof/$1/proof"`, h.unit)
	return facts(out), err
}

// Undo makes sure that the change is gone, whatever has become of it.
func (h *Held) Undo(ctx context.Context) error {
	if h.gone {
		return nil
	}
	_, err := h.release(ctx, "however it stands")
	return err
}

func (h *Held) release(ctx context.Context, lenient string) (string, error) {
	out, err := h.node.Run(context.WithoutCancel(ctx), releaseScript, h.unit, lenient)
	if h.gone = err == nil; err != nil {
		return "", fmt.Errorf("undoing %s: %w", h.change.Name, err)
	}
	return out, nil
}

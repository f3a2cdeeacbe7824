package node

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/guarantee"
)

//go:embed scripts/prelude.sh
var prelude string

// Change is something done to a node, and the way to take it back.
type Change struct {
	Name string
	// Do and Undo are shell scripts that share a working folder, and may use the
	// functions of scripts/prelude.sh. Undo also runs if Do fails half-way.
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
}

// The change is a transient systemd unit, outside every pod's cgroup: starting
// it does the change, and stopping it, or its time running out, undoes it. So
// the node recovers even if the runner is killed. Its folder is on disk, so that
// it can still be undone after a real reboot has taken the unit away.
const holdScript = `
dir=/var/lib/podproof/$1
mkdir -p "$dir"
printf '%s\n' "$2" "$3" >"$dir/do"
printf '%s\n' "$2" 'touch undoing' "$4" 'touch undone' >"$dir/undo"
touch "$dir/proof"
systemd-run --quiet --collect --unit "$1" -p WorkingDirectory="$dir" -p RuntimeMaxSec="$5" \
	-p TimeoutStartSec=120 -p TimeoutStopSec=120 \
	-p 'ExecStartPre=/bin/sh do' -p 'ExecStopPost=/bin/sh undo' sleep infinity || { cat "$dir/log"; exit 1; }`

const releaseScript = `
cd "/var/lib/podproof/$1"
if systemctl --quiet is-active "$1"; then systemctl stop "$1"
elif [ -e undoing ]; then echo "it ran out before its release"; exit 1
else sh undo || true; fi
[ -e undone ] || { cat log; exit 1; }
cat proof
rm -r "$PWD"`

// Hold makes a change, and returns once it is in force.
func (n Node) Hold(ctx context.Context, change Change) (*Held, error) {
	unit := n.Prefix + "hold-" + change.Name + "-" + strings.ToLower(rand.Text()[:6])
	limit := strconv.Itoa(int(change.Limit.Seconds()))
	// Cancelling would not stop the node, only lose the means to release it.
	if _, err := n.Run(context.WithoutCancel(ctx), holdScript, unit, prelude, change.Do, change.Undo, limit); err != nil {
		return nil, fmt.Errorf("starting %s: %w", change.Name, err)
	}
	return &Held{node: n, change: change, unit: unit}, nil
}

// Release undoes the change, and returns the facts that its scripts proved.
// Releasing again does nothing.
func (h *Held) Release(ctx context.Context) (map[string]string, error) {
	if h.unit == "" {
		return nil, nil
	}
	unit := h.unit
	h.unit = ""
	out, err := h.node.Run(context.WithoutCancel(ctx), releaseScript, unit)
	if err != nil {
		return nil, fmt.Errorf("undoing %s: %w", h.change.Name, err)
	}
	proof := map[string]string{}
	for line := range strings.Lines(out) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		proof[name] = value
	}
	return proof, nil
}

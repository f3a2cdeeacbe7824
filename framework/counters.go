package framework

import (
	"context"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// resetCounters zeroes the file in place, since the kubelet has it mapped, and then sets its first byte to a mutation's number.
const resetCounters = `head -c "$(stat -c %s "$1")" /dev/zero | dd of="$1" conv=notrunc status=none
printf "\\$(printf %o "$2")" | dd of="$1" conv=notrunc status=none`

// mutate restarts the kubelet with the target's mutation on, so that it has had that from its start, as a real one would.
func (n *Node) mutate(ctx context.Context) {
	if target.Mutation == 0 {
		return
	}
	restartWith := func(ctx context.Context, mutation byte) error {
		_, err := n.inside.Run(ctx, resetCounters+`; systemctl restart "$3"`, testbed.CountersFile, strconv.Itoa(int(mutation)), n.Description().KubeletUnit)
		return err
	}
	n.run.onCleanUp(endFaults, func(ctx context.Context) error { return restartWith(ctx, 0) }) // It may have been left in any state.
	Must(restartWith(ctx, target.Mutation))
	n.awaitKubeletBack(ctx)
}

// startCounting has the counters of a kubelet with coverage hold only what this spec makes it do.
func (n *Node) startCounting(ctx context.Context) {
	if !target.Coverage || target.Mutation != 0 {
		return
	}
	_, err := n.inside.Run(ctx, resetCounters, testbed.CountersFile, "0")
	Must(err)
	n.run.counted = append(n.run.counted, n)
}

// saveCounters comes before the clean-up, of which nothing is judged.
func (r *Run) saveCounters(ctx context.Context) error {
	if len(r.counted) == 0 {
		return nil
	}
	var all []byte
	for _, n := range r.counted {
		encoded, err := n.inside.Run(ctx, `base64 "$1"`, testbed.CountersFile)
		counters, decodeErr := base64.StdEncoding.DecodeString(encoded)
		if err := errors.Join(err, decodeErr); err != nil {
			return err
		}
		if all == nil {
			all = counters
		}
		for i := range min(len(all), len(counters)) {
			all[i] |= counters[i]
		}
	}
	file := artifacts.Dir(target.Artifacts).Counters(r.listing)
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, all[min(len(all), testbed.CountersOffset):], 0o644))
}

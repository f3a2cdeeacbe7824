package generation

import (
	"context"
	"strconv"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "generation.pressure-eviction",
	Claim: "A pod evicted for node pressure fails as Evicted, with a DisruptionTarget, TerminationByKubelet, that has its generation.",
	Reach: guarantee.KubeletConfig,
}, framework.Spec{
	Name: "memory", Workers: 1, Takes: 30 * time.Second, Unless: unlessTracked, Needs: history.SpareMemory,
	Hazards: []guarantee.Hazard{guarantee.Pressure, guarantee.KubeletSettings},
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		threshold, takeMiB := n.MemoryThreshold(ctx)
		n.Configure(ctx, node.KubeletSettings{EvictionHard: map[string]string{"memory.available": strconv.FormatInt(threshold, 10)}})
		startAt(ctx, r, workload.New(victim).On(n.Name), 3)
		n.During(ctx, node.MemoryPressure(takeMiB), func() {
			r.Need(ctx, until.Any(until.Terminal(victim), until.Node(n.Name, "under pressure", func(n history.Node) bool { return len(n.Pressure) > 0 })))
			r.Await(ctx, markedAndEnded)
		})
	},
	Judge: byKubelet("Evicted"),
})

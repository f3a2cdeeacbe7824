package generation

import (
	"context"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "generation.node-shutdown",
	Claim: "A pod ended by a graceful node shutdown fails as Terminated, with a DisruptionTarget, TerminationByKubelet, that has its generation.",
	Reach: guarantee.KubeletConfig,
}, framework.Spec{
	Name: "graceful", Workers: 1, Takes: 15 * time.Second, Unless: unlessTracked, Hazards: []guarantee.Hazard{guarantee.Shutdown, guarantee.KubeletSettings},
	Needs: history.GracefulShutdown,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		// logind allows 5 s as it is; for more, the kubelet would rewrite its configuration.
		n.Configure(ctx, node.KubeletSettings{ShutdownGracePeriod: "5s"})
		startAt(ctx, r, workload.New(victim).On(n.Name), 5)
		n.During(ctx, node.Shutdown(), func() { r.Await(ctx, markedAndEnded) })
	},
	Judge: byKubelet("Terminated"),
})

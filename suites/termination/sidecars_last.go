package termination

import (
	"context"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "termination.sidecars-last",
	Claim: "Sidecars get SIGTERM after the main containers have exited, in reverse order, for as long as grace remains.",
	Since: 2,
}, framework.Spec{
	Name: "two-sidecars", Workers: 1, Takes: 20 * time.Second, Waits: 8 * time.Second,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		// The hooks make each container slow to stop, so that a sidecar that does not wait comes first.
		withSidecars := func(name string, main workload.Option) *workload.Pod {
			return workload.New(name, main).Sidecar("first").Sidecar("second", preStop(2*time.Second)).On(n.Name)
		}
		r.Start(ctx,
			withSidecars("deleted", preStop(4*time.Second)).Container("quick"),
			withSidecars("finished", workload.Runs(workload.Waits)).Once(),
			withSidecars("out-of-time", workload.Lingers()).Grace(8))
		deleteAll(ctx, r, "deleted", "out-of-time")
		n.Exit(ctx, "finished", workload.Main, 0)
		r.AwaitFor(ctx, 8*time.Second, until.Gone("deleted", "out-of-time"), until.Terminal("finished"))
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"deleted", "finished", "out-of-time"}, stoppedBy(lifecycle.SidecarsStopLast))
	},
})

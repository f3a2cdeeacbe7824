package daemonset

import (
	"context"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:           "daemonset.recovers",
	Claim:        "A blocked daemon pod runs once the pod that blocked it has ended.",
	ControlPlane: true,
}, framework.Spec{
	Name: "blocker-ends", Workers: 1,
	Cause: func(ctx context.Context, r *framework.Run) {
		r.Start(ctx, blocker(r.Node()))
		createDaemons(ctx, r, needs...)
		r.Need(ctx, allAnswered(needNames...))
		r.Mark(ctx, "blocked")
		r.Node().Exit(ctx, "blocker", workload.Main, 0)
		r.Need(ctx, until.Terminal("blocker"))
		r.Await(ctx, allRunning(needNames...))
	},
	Judge: eachNeed(func(c *judge.Case, h *history.History, daemon string) {
		_, blocked := daemonPods(h, daemon, c.Mark("blocked").At).First(unschedulable)
		c.Given(blocked, "the daemon was never blocked")
		ask(c, h, daemon, h.Last).expect(c, h, true)
	}),
})

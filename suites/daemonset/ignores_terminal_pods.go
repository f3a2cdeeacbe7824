package daemonset

import (
	"context"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:           "daemonset.ignores-terminal-pods",
	Claim:        "A daemon pod runs beside a Succeeded or Failed pod that asked for the same CPU, memory or port.",
	ControlPlane: true,
}, besideEnded("succeeded", 0, v1.PodSucceeded), besideEnded("failed", 1, v1.PodFailed))

func besideEnded(name string, exitCode int, phase v1.PodPhase) framework.Spec {
	return framework.Spec{
		Name: name, Workers: 1,
		Cause: func(ctx context.Context, r *framework.Run) {
			r.Need(ctx, until.Terminal(r.Create(ctx, blocker(r.Node(), workload.Runs(exitCode)))...))
			createDaemons(ctx, r, needs...)
			r.Await(ctx, allRunning(needNames...))
		},
		Judge: eachNeed(func(c *judge.Case, h *history.History, daemon string) {
			c.Given(c.Final(c.Pod("blocker")).Status.Phase == phase, "the blocker is not %s", phase)
			q := ask(c, h, daemon, h.Last)
			q.givenBlockedIf(c, func(p *v1.Pod) { p.Status.Phase = v1.PodRunning })
			q.expect(c, h, true)
		}),
	}
}

package daemonset

import (
	"context"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:           "daemonset.ignores-other-nodes",
	Claim:        "Pods on other nodes do not block a daemon pod.",
	ControlPlane: true,
}, framework.Spec{
	Name: "blocker-elsewhere", Workers: 2,
	Cause: func(ctx context.Context, r *framework.Run) {
		r.Start(ctx, blocker(r.Nodes[1]))
		createDaemons(ctx, r, needs...)
		r.Await(ctx, allRunning(needNames...))
	},
	Judge: eachNeed(func(c *judge.Case, h *history.History, daemon string) {
		q := ask(c, h, daemon, h.Last)
		q.givenBlockedIf(c, func(p *v1.Pod) { p.Spec.NodeName = q.node.Name })
		q.expect(c, h, true)
	}),
})

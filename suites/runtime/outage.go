package runtime

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/survival"
)

// noticed is how long a kubelet goes without an answer from its runtime before it says so, and then until its next status.
const noticed = 40 * time.Second

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "runtime.outage-reported",
	Claim: "A node whose runtime is killed and stays down stops being Ready. It is Ready again once the runtime is back, and its containers have kept running.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	// Other people's pods would leave their Services meanwhile.
	Name: "runtime-kill", Workers: 1, Takes: 55 * time.Second, Waits: noticed, Needs: history.Disposable,
	Cause: func(ctx context.Context, r *framework.Run) {
		n, outage := r.Node(), node.RuntimeKill()
		outage.Outage = true
		r.Start(ctx, workload.New("web").On(n.Name))
		n.During(ctx, outage, func() {
			r.AwaitFor(ctx, noticed, until.Node(n.Name, "not Ready", func(s history.Node) bool { return s.Ready != v1.ConditionTrue }))
		})
		n.NeedOfKubelet(ctx, until.Node(n.Name, "Ready", func(s history.Node) bool { return s.Ready == v1.ConditionTrue }), until.Ready("web"))
		n.Settle(ctx)
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"web"}, func(c *judge.Case, pod *history.Pod) {
			down := c.Fault()
			c.Expect(c.Node(down.Node, down.End).Ready != v1.ConditionTrue, "outage-unreported", judge.At(down.End),
				"The runtime was down for %.0f s, and node %s was still Ready.", down.End.Time.Sub(down.Begin.Time).Seconds(), down.Node)
			survival.Expect(c, pod)
		})
	},
})

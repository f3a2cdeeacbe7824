package restart

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/survival"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "restart.containers-survive",
	Claim: "A restart of the kubelet or the runtime leaves every container running, with the same ID, restart count and pod IP.",
	Reach: guarantee.WholeNode,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 40 * time.Second,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		static := n.AddStaticPods(ctx, workload.New("static"))
		r.Start(ctx,
			workload.New("plain").On(n.Name),
			workload.New("restarted-before", workload.Runs(1, workload.Waits)).On(n.Name),
			workload.New("never-restarts").On(n.Name).Once(),
			workload.New("with-init").Init("init").On(n.Name),
			workload.New("with-sidecar").Sidecar("sidecar").On(n.Name),
			// This one is there for the invariants about hooks, probes and volumes.
			workload.New("with-everything", workload.Hook(history.PostStart, 0, workload.Pass), workload.HTTPProbe(history.LivenessProbe, workload.Pass), thrice).
				EmptyDir("data", v1.StorageMediumDefault).On(n.Name))
		r.Need(ctx, until.Ready(static...), until.Running("restarted-before", workload.Main, 1))
		everyFault(ctx, n)
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"plain", "restarted-before", "never-restarts", "with-init", "with-sidecar"}, survival.Expect)
		j.Case("static", func(c *judge.Case) { survival.Expect(c, c.StaticPod("static")) })
	},
})

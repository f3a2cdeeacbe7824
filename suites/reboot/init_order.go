package reboot

import (
	"context"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "reboot.init-order",
	Claim: "After a power cut, init containers run again, one by one and in order, before the main container.",
	Reach: guarantee.WholeNode,
}, framework.Spec{
	Name: "power-cut", Workers: 1, Takes: 25 * time.Second, Hazards: cutsPower,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		r.Start(ctx,
			workload.New("two-inits").Init("first", held).Init("second", held).On(n.Name),
			workload.New("sidecar-between").Init("first", held).
				Sidecar("sidecar", workload.Probe(history.StartupProbe, workload.Pass)).Init("second", held).On(n.Name))
		before := r.Mark(ctx, "ready")
		n.Inject(ctx, node.PowerCut())
		release(ctx, r, before, "first", "two-inits", "sidecar-between")
		release(ctx, r, before, "second", "two-inits", "sidecar-between")
		r.Await(ctx, until.Running("two-inits", workload.Main, 1), until.Running("sidecar-between", workload.Main, 1))
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"two-inits", "sidecar-between"}, func(c *judge.Case, pod *history.Pod) {
			since := sinceCut(c, pod)
			if c.Obeys(pod, lifecycle.InitOrder, lifecycle.InitRunsOnce, lifecycle.RestartPolicy, lifecycle.NoUnexplained) {
				c.Given(since.Starts("first") > 0 && since.Starts(workload.Main) > 0, "pod %q had not initialized again by the end", pod.Name)
			}
		})
	},
})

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
	ID:    "reboot.phase-follows-init",
	Claim: "After a power cut, an Always pod is Pending for as long as its init containers run again.",
	Reach: guarantee.WholeNode,
}, framework.Spec{
	Name: "power-cut", Workers: 1, Takes: 30 * time.Second, Hazards: cutsPower,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		pods := r.Start(ctx,
			workload.New("one-init").Init("first", held).On(n.Name),
			workload.New("two-inits").Init("first", held).Init("second", held).On(n.Name),
			workload.New("init-and-sidecar").Init("first", held).Sidecar("sidecar").On(n.Name))
		before := r.Mark(ctx, "ready")
		n.Inject(ctx, node.PowerCut())
		// One pod at a time: a kubelet that is busy sending another pod's status skips a short-lived one.
		for _, pod := range pods {
			release(ctx, r, before, "first", pod)
			if pod == "two-inits" {
				release(ctx, r, before, "second", pod)
			}
			r.Await(ctx, until.Running(pod, workload.Main, 1))
		}
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"one-init", "two-inits", "init-and-sidecar"}, func(c *judge.Case, pod *history.Pod) {
			c.Given(sinceCut(c, pod).Starts("first") > 0, "the init containers of pod %q did not run again", pod.Name)
			c.Obeys(pod, lifecycle.PhaseFollowsInit, lifecycle.Phase, lifecycle.RestartPolicy)
		})
	},
})

package lifecycle

import (
	"context"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/faults"
	"github.com/podproof/podproof/suites/internal/gates"
)

// halfway has a point as a kubelet removes a pod's containers, and one as it starts them again.
var halfway = []fault.CrashPoint{{Name: "removing", Container: "second", Before: "RemoveContainer"}, {Name: "starting", Container: "second", Before: "CreateContainer"}}

var killedHalfway = framework.Spec{
	Name: "killed-halfway", Workers: 1, Takes: 25 * time.Second, Hazards: []guarantee.Hazard{guarantee.KubeletSettings}, Unless: gates.UnlessOn(restartAllGate),
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		n.AddRuntimeProxy(ctx, node.KubeletSettings{})
		pods := r.Start(ctx, restartsAll(halfway[0].Name).describe().On(n.Name), restartsAll(halfway[1].Name).describe().On(n.Name))
		held := n.SetCrashPoints(ctx, halfway...)
		var outcomes []until.Condition
		for _, pod := range pods {
			n.Exit(ctx, pod, workload.Main, ruleCode)
			outcomes = append(outcomes, until.That(pod+": all its containers have started again", restartsAll(pod).reached))
		}
		r.Need(ctx, held.Reached())
		held.Inject(ctx, node.KubeletKill())
		r.Await(ctx, outcomes...)
		n.Settle(ctx)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		for _, point := range halfway {
			j.EachPod([]string{point.Name}, func(c *judge.Case, pod *history.Pod) {
				faults.Proven(c, h, node.KubeletKill().Name)
				if c.Obeys(pod, lifecycle.RestartPolicy, lifecycle.InitOrder, lifecycle.NoUnexplained) {
					c.Expect(restartsAll(pod.Name).reached(h), "restart-not-finished", c.Final(pod), "The kubelet was killed %s, and not each container has started once more.", point)
				}
			})
		}
	},
}

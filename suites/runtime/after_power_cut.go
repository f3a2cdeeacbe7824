package runtime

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
)

var failedRemoval = fault.CrashPoint{Name: "two-inits", Container: "second", Before: "RemoveContainer"}

// afterPowerCut leaves an init container of the old sandbox in the runtime, as a new one begins.
var afterPowerCut = framework.Spec{
	Name: "after-power-cut", Workers: 1, Takes: 25 * time.Second, Hazards: []guarantee.Hazard{guarantee.PowerCut, guarantee.KubeletSettings},
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		n.AddRuntimeProxy(ctx, node.KubeletSettings{})
		pod := r.Start(ctx, workload.New(failedRemoval.Name).Init("first").Init(failedRemoval.Container).On(n.Name))[0]
		held := n.SetCrashPoints(ctx, failedRemoval)
		n.During(ctx, node.PowerCut(), func() {})
		r.Need(ctx, held.Reached())
		held.Inject(ctx, n.CallFailure())
		r.Await(ctx, until.Running(pod, workload.Main, 1), until.Ready(pod))
	},
	UnlessNode: framework.UnlessPowerCutIsSimulated, Uncertified: true,
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{failedRemoval.Name}, func(c *judge.Case, pod *history.Pod) {
			faults.Proven(c, h, fault.CallFailure.Name)
			if final := c.Final(pod); c.Obeys(pod, lifecycle.InitOrder, lifecycle.RestartPolicy) {
				c.Expect(final.Ready() && pod.Journal.Starts(workload.Main) == 2, "ends-otherwise", final, "Pod %q has not come back from the power cut.", pod.Name)
			}
		})
	},
}

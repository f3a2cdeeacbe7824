package lifecycle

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
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "lifecycle.probes-resume",
	Claim: "Readiness and liveness probes run again after a fault, and a failure after it still has its effect.",
	Reach: guarantee.WholeNode, Since: 2,
}, resumed(node.KubeletKill()), resumed(node.RuntimeRestart()), resumed(node.PowerCut(), guarantee.PowerCut))

func resumed(fault node.Fault, hazards ...guarantee.Hazard) framework.Spec {
	// An exec probe goes through the runtime, and an HTTP probe needs the pod's address.
	viaRuntime, viaAddress := handlers[0], handlers[1]
	return framework.Spec{
		Name: fault.Name, Workers: 1, Takes: 30 * time.Second, Waits: 15 * time.Second, Hazards: hazards,
		Cause: func(ctx context.Context, r *framework.Run) {
			n := r.Node()
			pods := r.Start(ctx, probed(viaRuntime.name, viaRuntime).On(n.Name), probed(viaAddress.name, viaAddress).On(n.Name))
			ended := n.Inject(ctx, fault)
			for _, pod := range pods {
				r.Await(ctx, until.Did(pod, workload.Main, history.ReadinessProbe, 3, ended), until.Did(pod, workload.Main, history.LivenessProbe, 1, ended))
			}
			n.Flush(ctx)
			r.Await(ctx, until.Ready(pods...))
			failReadinessThenLiveness(ctx, r, pods...)
		},
		Judge: func(j *judge.Judge, _ *history.History) {
			j.EachPod([]string{viaRuntime.name, viaAddress.name}, func(c *judge.Case, pod *history.Pod) {
				c.Fault()
				judgeReadinessAndLiveness(c, pod)
			})
		},
	}
}

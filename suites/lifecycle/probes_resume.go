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
	"github.com/podproof/podproof/reference/lifecycle"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "lifecycle.probes-resume",
	Claim: "Startup, readiness and liveness probes run again after a fault, and a result after it still has its effect.",
	Reach: guarantee.WholeNode, Since: 2,
}, resumed(node.KubeletKill()), resumed(node.RuntimeRestart()), resumed(node.PowerCut(), guarantee.PowerCut))

// starting is the pod that passes its startup probe only after the fault.
const starting = "starting"

func resumed(fault node.Fault, hazards ...guarantee.Hazard) framework.Spec {
	// An exec probe goes through the runtime, and an HTTP probe needs the pod's address.
	viaRuntime, viaAddress := handlers[0], handlers[1]
	return framework.Spec{
		Name: fault.Name, Workers: 1, Takes: 30 * time.Second, Waits: 15 * time.Second, Hazards: hazards,
		Cause: func(ctx context.Context, r *framework.Run) {
			n := r.Node()
			r.Create(ctx, workload.New(starting, workload.HTTPProbe(history.StartupProbe, workload.Fail), thresholds(1000)).On(n.Name))
			pods := r.Start(ctx, probed(viaRuntime.name, viaRuntime).On(n.Name), probed(viaAddress.name, viaAddress).On(n.Name))
			r.Need(ctx, until.Did(starting, workload.Main, history.StartupProbe, 1, history.Moment{}))
			ended := n.Inject(ctx, fault)
			for _, pod := range pods {
				r.Await(ctx, until.Did(pod, workload.Main, history.ReadinessProbe, 3, ended), until.Did(pod, workload.Main, history.LivenessProbe, 1, ended))
			}
			r.Await(ctx, until.Did(starting, workload.Main, history.StartupProbe, 2, ended))
			n.SetProbes(ctx, starting, workload.Main, workload.Pass, history.StartupProbe)
			n.Flush(ctx)
			r.Await(ctx, until.Ready(pods...), until.Ready(starting))
			failReadinessThenLiveness(ctx, r, pods...)
		},
		Judge: func(j *judge.Judge, _ *history.History) {
			j.EachPod([]string{viaRuntime.name, viaAddress.name}, func(c *judge.Case, pod *history.Pod) {
				c.Fault()
				judgeReadinessAndLiveness(c, pod)
			})
			j.EachPod([]string{starting}, func(c *judge.Case, pod *history.Pod) {
				if ended := c.Fault().End; c.Obeys(pod, lifecycle.ProbesRun, probeRules...) {
					probes, final := len(pod.Journal.After(ended).Did(history.StartupProbe)), c.Final(pod)
					c.Expect(probes > 1 && final.Ready(), "startup-not-resumed", final,
						"Pod %q had yet to pass its startup probe at the fault, and got %d more. Ready: %t.", pod.Name, probes, final.Ready())
				}
			})
		},
	}
}

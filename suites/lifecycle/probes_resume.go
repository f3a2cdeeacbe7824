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
	Claim: "Readiness and liveness probes run again after a fault, and so do startup probes after a runtime restart or a power cut. A result after it still has its effect.",
	Reach: guarantee.WholeNode, Since: 2,
}, resumed(node.KubeletKill()), resumed(node.RuntimeRestart()), resumed(node.PowerCut(), guarantee.PowerCut))

func resumed(fault node.Fault, hazards ...guarantee.Hazard) framework.Spec {
	// An exec probe goes through the runtime, and an HTTP probe needs the pod's address.
	viaRuntime, viaAddress := handlers[0], handlers[1]
	// What a kubelet restart does to a startup probe is part of restart.unready-stays-unready.
	var starting []string
	if fault.Name != node.KubeletKill().Name {
		starting = []string{"starting"}
	}
	return framework.Spec{
		Name: fault.Name, Workers: 1, Takes: 30 * time.Second, Waits: 15 * time.Second, Hazards: hazards,
		Cause: func(ctx context.Context, r *framework.Run) {
			n := r.Node()
			for _, pod := range starting {
				r.Create(ctx, workload.New(pod, workload.HTTPProbe(history.StartupProbe, workload.Fail), thresholds(1000)).On(n.Name))
			}
			pods := r.Start(ctx, probed(viaRuntime.name, viaRuntime).On(n.Name), probed(viaAddress.name, viaAddress).On(n.Name))
			for _, pod := range starting {
				r.Need(ctx, until.Did(pod, workload.Main, history.StartupProbe, 1, history.Moment{}))
			}
			ended := n.Inject(ctx, fault)
			for _, pod := range pods {
				r.Await(ctx, until.Did(pod, workload.Main, history.ReadinessProbe, 3, ended), until.Did(pod, workload.Main, history.LivenessProbe, 1, ended))
			}
			for _, pod := range starting {
				r.Await(ctx, until.Did(pod, workload.Main, history.StartupProbe, 2, ended))
			}
			setProbes(ctx, r, history.StartupProbe, workload.Pass, starting)
			n.Flush(ctx)
			r.Await(ctx, until.Ready(append(starting, pods...)...))
			failReadinessThenLiveness(ctx, r, pods...)
		},
		Judge: func(j *judge.Judge, _ *history.History) {
			j.EachPod([]string{viaRuntime.name, viaAddress.name}, func(c *judge.Case, pod *history.Pod) {
				c.Fault()
				judgeReadinessAndLiveness(c, pod)
			})
			j.EachPod(starting, func(c *judge.Case, pod *history.Pod) {
				if ended := c.Fault().End; c.Obeys(pod, lifecycle.ProbesRun, probeRules...) {
					probes, final := len(pod.Journal.After(ended).Did(history.StartupProbe)), c.Final(pod)
					c.Expect(probes > 1 && final.Ready(), "startup-not-resumed", final,
						"Pod %q had yet to pass its startup probe at the fault, and got %d more. Ready: %t.", pod.Name, probes, final.Ready())
				}
			})
		},
	}
}

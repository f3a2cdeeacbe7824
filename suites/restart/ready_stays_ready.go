package restart

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

var readyPods = []string{"no-probe", "readiness", "startup", "sidecar-readiness"}

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "restart.ready-stays-ready",
	Claim: "A Ready pod stays Ready through a restart of the kubelet or the runtime, without a flap.",
	Reach: guarantee.WholeNode,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 50 * time.Second, Waits: settledAge,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		readiness := workload.Probe(history.ReadinessProbe, workload.Pass)
		r.Start(ctx,
			workload.New("no-probe").On(n.Name),
			workload.New("startup", workload.Probe(history.StartupProbe, workload.Pass)).On(n.Name),
			workload.New("sidecar-readiness").Sidecar("sidecar", readiness).On(n.Name))
		// This one starts last, so its age is a floor for them all.
		r.Start(ctx, workload.New("readiness", readiness).On(n.Name))
		r.Need(ctx, until.Aged("readiness", settledAge))
		everyFault(ctx, n)
		r.Await(ctx, until.Ready(readyPods...))
		settled := r.Mark(ctx, "settled")
		r.Need(ctx, until.Did("readiness", workload.Main, history.ReadinessProbe, 2, settled))
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod(readyPods, func(c *judge.Case, pod *history.Pod) {
			before := c.StateAt(pod, c.Fault().Begin)
			c.Given(before.Ready(), "pod %q was not Ready before the fault", pod.Name)
			if final := c.Final(pod); !c.Expect(final.Ready(), "stays-unready", final, "Pod %q never became Ready again.", pod.Name) {
				return
			}
			for _, s := range pod.States.From(before.At) {
				unready := !s.Ready() || slices.ContainsFunc(s.Containers(), func(c v1.ContainerStatus) bool { return !c.Ready })
				if !c.Expect(!unready, "ready-flapped", s, "Pod %q turned unready although no probe of it failed.", pod.Name) {
					return
				}
				c.Expect(s.Condition(v1.PodReady).LastTransitionTime.Time.Equal(before.Condition(v1.PodReady).LastTransitionTime.Time),
					"transition-time-moved", s, "Pod %q stayed Ready, but the time of its last transition moved.", pod.Name)
			}
		})
	},
})

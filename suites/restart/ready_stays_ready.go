package restart

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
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
		// While those grow old, these run their course, for the invariants about back-off, thresholds and deadlines.
		r.Create(ctx,
			workload.New("crashes-twice", workload.Runs(1, 1, workload.Waits)).On(n.Name),
			workload.New("unhealthy", workload.Probe(history.LivenessProbe, workload.Fail), thrice).On(n.Name).Once(),
			workload.New("deadline").On(n.Name).With(func(p *v1.Pod) {
				p.Spec.ActiveDeadlineSeconds, p.Spec.TerminationGracePeriodSeconds = new(int64(10)), new(int64(5))
			}))
		// This one starts last, so its age is a floor for them all.
		r.Start(ctx, workload.New("readiness", readiness).On(n.Name))
		r.Need(ctx, until.Aged("readiness", settledAge), until.Running("crashes-twice", workload.Main, 2))
		everyFault(ctx, n)
		r.Await(ctx, until.Ready(readyPods...))
		settled := r.Mark(ctx, "settled")
		r.Need(ctx, until.Did("readiness", workload.Main, history.ReadinessProbe, 2, settled))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod(readyPods, func(c *judge.Case, pod *history.Pod) {
			before := c.StateAt(pod, c.Fault().Begin)
			c.Given(before.Ready(), "pod %q was not Ready before the fault", pod.Name)
			if !c.Obeys(pod, lifecycle.ReadinessKept, lifecycle.UnreadyHasCause, lifecycle.ProbesTakeEffect, lifecycle.ProbesRun, lifecycle.Conditions, lifecycle.NoUnexplained) {
				return
			}
			since := before.Condition(v1.PodReady).LastTransitionTime.Time
			for _, s := range pod.States.From(before.At) {
				c.Given(s.Ready(), "pod %q turned unready for a cause of its own", pod.Name)
				now, symptom := s.Condition(v1.PodReady).LastTransitionTime.Time, "transition-time-moved"
				if pod.Name != "no-probe" && now.After(since) && followsKubeletFault(h, now) {
					symptom = "flapped-between-statuses" // A flap too short for a status of its own leaves this trace.
				}
				c.Expect(now.Equal(since), symptom, s, "Pod %q stayed Ready, but the time of its last transition moved.", pod.Name)
				since = now
			}
		})
	},
})

// followsKubeletFault reports whether the last fault before a time of the API's, which has whole seconds, may have restarted the kubelet.
func followsKubeletFault(h *history.History, at time.Time) bool {
	for _, f := range slices.Backward(h.Faults) {
		declared, _ := fault.Find(f.Name)
		ofKubelet := declared.Effect == lifecycle.RestartsKubelet
		if f.Begin.Time.Before(at) || ofKubelet && f.Begin.Time.Before(at.Add(time.Second)) {
			return ofKubelet
		}
	}
	return false
}

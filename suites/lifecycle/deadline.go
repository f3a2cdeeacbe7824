package lifecycle

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "lifecycle.deadline",
	Claim: "activeDeadlineSeconds counts from the pod's start, while it initializes and through faults, and also if it was set while the kubelet was down.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 55 * time.Second, Waits: lateDeadline, Hazards: faults.CutsPower,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		r.Create(ctx, expiring("before-faults", earlyDeadline).Init("init", workload.Runs(workload.Waits)).On(n.Name))
		r.Start(ctx, expiring("after-faults", lateDeadline).On(n.Name), expiring("set-while-down", time.Hour).On(n.Name))
		// The faults come late, so that a count that began again with one would end far too late.
		r.AwaitFor(ctx, earlyDeadline, until.Terminal("before-faults"))
		n.During(ctx, node.KubeletRestart(), func() { r.Patch(ctx, "set-while-down", `{"spec": {"activeDeadlineSeconds": 10}}`) })
		r.Await(ctx, until.Terminal("set-while-down"))
		n.Inject(ctx, node.KubeletKill())
		n.Inject(ctx, node.PowerCut())
		r.AwaitFor(ctx, lateDeadline, until.Terminal("after-faults"))
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"before-faults", "set-while-down", "after-faults"}, func(c *judge.Case, pod *history.Pod) {
			if c.Obeys(pod, lifecycle.Deadline, lifecycle.StartTime, lifecycle.TerminalIsFinal) {
				c.Given(c.Final(pod).Terminal(), "pod %q had not ended by the end", pod.Name)
				met := !c.StateAt(pod, c.Fault().Begin).Terminal()
				c.Given(met || pod.Name == "before-faults", "pod %q had ended before the first fault", pod.Name)
			}
		})
	},
})

const earlyDeadline, lateDeadline = 20 * time.Second, 50 * time.Second

func expiring(name string, deadline time.Duration) *workload.Pod {
	return workload.New(name).With(func(p *v1.Pod) {
		p.Spec.ActiveDeadlineSeconds, p.Spec.TerminationGracePeriodSeconds = new(int64(deadline.Seconds())), new(int64(2))
	})
}

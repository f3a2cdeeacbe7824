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
	"github.com/podproof/podproof/suites/internal/stopping"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "lifecycle.deadline",
	Claim: "activeDeadlineSeconds counts from the pod's start, not its creation, while it initializes and through faults, and also if it was set while the kubelet was down. " +
		"The pod then gets its preStop hook.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 55 * time.Second, Waits: lateDeadline, Hazards: faults.CutsPower,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		r.Create(ctx, expiring("before-faults", earlyDeadline).Init("init", workload.Runs(workload.Waits)).On(n.Name))
		r.Create(ctx, expiring("started-late", earlyDeadline+5*time.Second).ScheduledTo(n.Name).With(func(p *v1.Pod) {
			p.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "podproof.io/held"}}
		}))
		hooked := expiring("set-while-down", time.Hour, workload.Hook(history.PreStop, 3*time.Second, workload.Pass)).Grace(30)
		r.Start(ctx, expiring("after-faults", lateDeadline).On(n.Name), hooked.On(n.Name))
		// The faults come late, so that a count that began again with one would end far too late.
		r.AwaitFor(ctx, earlyDeadline, until.Terminal("before-faults"))
		r.Patch(ctx, "started-late", `{"spec": {"schedulingGates": null}}`)
		r.Need(ctx, until.Decided("started-late"))
		n.During(ctx, node.KubeletRestart(), func() { r.Patch(ctx, "set-while-down", `{"spec": {"activeDeadlineSeconds": 10}}`) })
		r.Await(ctx, until.Terminal("set-while-down"))
		n.Inject(ctx, node.KubeletKill())
		n.Inject(ctx, node.RuntimeRestart())
		n.Inject(ctx, node.PowerCut())
		r.AwaitFor(ctx, lateDeadline, until.Terminal("after-faults", "started-late"))
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"before-faults", "set-while-down", "after-faults", "started-late"}, func(c *judge.Case, pod *history.Pod) {
			if c.Obeys(pod, lifecycle.Deadline, lifecycle.StartTime, lifecycle.TerminalIsFinal) {
				c.Given(c.Final(pod).Terminal(), "pod %q had not ended by the end", pod.Name)
				met := !c.StateAt(pod, c.Fault().Begin).Terminal()
				c.Given(met || pod.Name == "before-faults", "pod %q had ended before the first fault", pod.Name)
			}
			if pod.Name == "set-while-down" {
				stopping.ExpectHookFirst(c, pod)
			}
		})
	},
})

const earlyDeadline, lateDeadline = 20 * time.Second, 50 * time.Second

func expiring(name string, deadline time.Duration, options ...workload.Option) *workload.Pod {
	return workload.New(name, options...).With(func(p *v1.Pod) {
		p.Spec.ActiveDeadlineSeconds, p.Spec.TerminationGracePeriodSeconds = new(int64(deadline.Seconds())), new(int64(2))
	})
}

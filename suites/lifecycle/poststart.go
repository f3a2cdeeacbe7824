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
	"github.com/podproof/podproof/suites/internal/gates"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "lifecycle.poststart",
	Claim: "A postStart hook runs once for each start, and not again on a restart of the kubelet or the runtime. A container whose hook fails is killed.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 40 * time.Second, Waits: 7 * time.Second, Hazards: faults.CutsPower,
	Cause: func(ctx context.Context, r *framework.Run) {
		n, hook := r.Node(), workload.Hook(history.PostStart, time.Second, workload.Pass)
		var sleeps bool
		r.Create(ctx, workload.New("fails", workload.Hook(history.PostStart, time.Second, workload.Fail)).On(n.Name).Once())
		r.View(func(h *history.History) { sleeps = gates.LacksSleepHooks(h) == "" })
		if sleeps {
			r.Create(ctx, workload.New("sleeps", func(c *v1.Container) {
				c.Lifecycle = &v1.Lifecycle{PostStart: &v1.LifecycleHandler{Sleep: &v1.SleepAction{Seconds: 7}}}
			}).On(n.Name).Once())
		}
		r.Start(ctx, workload.New("restarts", hook).On(n.Name), workload.New("sidecar").Sidecar("sidecar", hook).On(n.Name))
		n.Exit(ctx, "restarts", workload.Main, 1)
		r.Await(ctx, until.Running("restarts", workload.Main, 1), until.Terminal("fails"))
		if sleeps {
			r.Await(ctx, until.Ready("sleeps"))
		}
		for _, fault := range faults.Restarts() {
			n.Inject(ctx, fault)
			n.Settle(ctx)
		}
		n.Inject(ctx, node.PowerCut())
		r.Await(ctx, until.Running("restarts", workload.Main, 2), until.Running("sidecar", workload.Main, 1))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{"restarts", "sidecar"}, func(c *judge.Case, pod *history.Pod) {
			if cut := faults.Proven(c, h, node.PowerCut().Name); c.Obeys(pod, lifecycle.PostStartHook, lifecycle.NoUnexplained) {
				c.Given(pod.Journal.After(cut.Begin).Starts(workload.Main) > 0, "pod %q had not started again after the power cut", pod.Name)
			}
		})
		j.Case("sleeps", func(c *judge.Case) {
			if why := gates.LacksSleepHooks(h); why != "" {
				c.NotApplicable(why)
			}
			c.Obeys(c.Pod("sleeps"), lifecycle.PostStartHook)
		})
		j.EachPod([]string{"fails"}, func(c *judge.Case, pod *history.Pod) {
			if c.Obeys(pod, lifecycle.PostStartHook, lifecycle.RestartPolicy) {
				c.Given(c.Final(pod).Terminal(), "pod %q had not ended by the end", pod.Name)
			}
		})
	},
})

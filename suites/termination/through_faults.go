package termination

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
	ID: "termination.through-faults",
	Claim: "A pod that is terminating when a fault comes still ends, reaches a terminal phase and goes. " +
		"A restarted kubelet may begin the grace period and the preStop hook again.",
	Reach: guarantee.WholeNode, Since: 2,
}, interrupted(node.KubeletRestart()), interrupted(node.KubeletKill()), interrupted(node.RuntimeRestart()), interrupted(node.PowerCut(), guarantee.PowerCut))

// interruptedFor is how long the pods take to stop, which is the time that the fault has to come.
const interruptedFor = 15 * time.Second

func interrupted(fault node.Fault, hazards ...guarantee.Hazard) framework.Spec {
	return framework.Spec{
		Name: fault.Name, Workers: 1, Takes: 30 * time.Second, Waits: interruptedFor, Hazards: hazards,
		Cause: func(ctx context.Context, r *framework.Run) {
			n := r.Node()
			pods := r.Start(ctx,
				workload.New("signalled", workload.Lingers()).Sidecar("sidecar").On(n.Name).Grace(int64(interruptedFor.Seconds())),
				workload.New("in-hook", preStop(interruptedFor)).On(n.Name))
			deleteAll(ctx, r, pods...)
			r.Need(ctx, did(history.Term, "signalled"), did(history.PreStop, "in-hook"))
			n.Inject(ctx, fault)
			r.AwaitFor(ctx, 2*interruptedFor, until.Gone(pods...))
		},
		Judge: func(j *judge.Judge, _ *history.History) {
			j.EachPod([]string{"signalled", "in-hook"}, func(c *judge.Case, pod *history.Pod) {
				met := c.StateAt(pod, c.Fault().Begin)
				c.Given(met.DeletionTimestamp != nil && !met.Terminal(), "pod %q was not terminating when the fault came", pod.Name)
				stoppedBy(lifecycle.RestartPolicy)(c, pod)
			})
		},
	}
}

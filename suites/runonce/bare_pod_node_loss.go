package runonce

import (
	"context"
	"slices"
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
	"github.com/podproof/podproof/reference/restartpolicy"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "runonce.bare-pod-node-loss",
	Claim: "A running Never pod with no owner is never started again when its node is lost and comes back. " +
		"It fails if it tolerates the loss, and is deleted if it does not, as is a pod that had succeeded.",
	Reach: guarantee.WholeNode, ControlPlane: true, Since: 2,
}, framework.Spec{
	Name: "lost-and-back", Workers: 1, Takes: 75 * time.Second, Waits: 50 * time.Second, Hazards: []guarantee.Hazard{guarantee.PowerCut, guarantee.Eviction},
	Cause: func(ctx context.Context, r *framework.Run) {
		n, briefly := r.Node(), tolerateLoss(new(int64(1)))
		r.Create(ctx, workload.New("succeeded", workload.Runs(0)).On(n.Name).Restart(v1.RestartPolicyOnFailure).With(briefly))
		r.Start(ctx, workload.New("tolerant").On(n.Name).Once().With(tolerateLoss(nil)), workload.New("intolerant").On(n.Name).Once().With(briefly))
		r.Need(ctx, until.Terminal("succeeded"))
		n.During(ctx, node.Loss(), func() {
			r.Need(ctx, until.Node(n.Name, "tainted unreachable", func(n history.Node) bool { return slices.ContainsFunc(n.Taints, evicts) }))
			r.Await(ctx, until.Pods("deleted", func(s history.State) bool { return s.Deleted || s.DeletionTimestamp != nil }, "intolerant", "succeeded"))
		})
		r.Need(ctx, until.Node(n.Name, "back", n.Fit))
		r.Await(ctx, until.Gone("intolerant", "succeeded"), until.Any(until.Terminal("tolerant"), until.Did("tolerant", workload.Main, history.Start, 2, history.Moment{})))
		n.Settle(ctx)
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"tolerant", "intolerant", "succeeded"}, func(c *judge.Case, pod *history.Pod) {
			loss := c.Fault()
			before, final := c.StateAt(pod, loss.Begin), c.Final(pod)
			c.Given(pod.Journal.Before(loss.Begin).Starts(workload.Main) == 1, "pod %q had not started before the loss", pod.Name)
			kept, deleted := restartpolicy.KeptOnNodeLoss(restartpolicy.Today, before.Pod), final.Deleted || final.DeletionTimestamp != nil
			c.Expect(kept != deleted, "wrong-eviction", final, "Pod %q tolerates the loss: %t. It was deleted: %t.", pod.Name, kept, deleted)
			c.Expect(final.UID == before.UID, "replaced", final, "Pod %q has no owner, yet another took its name.", pod.Name)
			if c.Obeys(pod, lifecycle.RestartPolicy, lifecycle.EndPhase, lifecycle.TerminalIsFinal, lifecycle.Deletion) {
				c.Given(final.Terminal(), "pod %q had not ended by the end", pod.Name)
			}
		})
	},
})

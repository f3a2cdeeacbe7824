package runonce

import (
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/restartpolicy"
)

// The Job's first two indexes finish before the node is lost, and the rest do not.
const indexes, finishedFirst = 4, 2

// intolerant is a pod that has Succeeded, and tolerates the loss for only a second. Histories of format 1 lack it.
const intolerant = "succeeded-intolerant"

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "runonce.node-loss",
	Claim: "When a node is lost and comes back, Job indexes recorded complete and finished pods that tolerate the loss do not run again, " +
		"and unfinished indexes finish elsewhere. A Succeeded OnFailure pod that does not tolerate it is deleted, and does not run again either.",
	Reach: guarantee.WholeNode, ControlPlane: true,
}, framework.Spec{
	// A node is given up after 50 s of silence, and the Job then backs off for 10 s.
	Name: "lost-and-back", Workers: 2, Takes: 90 * time.Second, Waits: 60 * time.Second, Hazards: []guarantee.Hazard{guarantee.PowerCut, guarantee.Eviction},
	Cause: loseNode, Judge: judgeNodeLoss,
})

func loseNode(ctx context.Context, r *framework.Run) {
	lost, spare := r.Nodes[0], r.Nodes[1]
	createJob(ctx, r, workload.New("job").Selecting(lost.Label(ctx)).Once().With(tolerateLoss(new(int64(1)))),
		batchv1.JobSpec{CompletionMode: new(batchv1.IndexedCompletion), Completions: new(int32(indexes)), Parallelism: new(int32(indexes))})
	r.Need(ctx, until.Terminal(r.Create(ctx,
		workload.New("succeeded", workload.Runs(0)).On(lost.Name).Restart(v1.RestartPolicyOnFailure).With(tolerateLoss(nil)),
		workload.New(intolerant, workload.Runs(0)).On(lost.Name).Restart(v1.RestartPolicyOnFailure).With(tolerateLoss(new(int64(1)))),
		workload.New("failed", workload.Runs(1)).On(lost.Name).Once().With(tolerateLoss(nil)))...))
	for index := range indexes {
		r.Need(ctx, indexRuns(index, lost.Name))
	}
	for index := range finishedFirst {
		finish(ctx, r, lost, index)
	}
	r.Need(ctx, jobHas("the first indexes recorded", func(s batchv1.JobStatus) bool { return s.CompletedIndexes == "0,1" }))
	spare.Label(ctx)

	lost.During(ctx, node.Loss(), func() {
		r.Need(ctx, until.Node(lost.Name, "tainted unreachable", func(n history.Node) bool { return slices.ContainsFunc(n.Taints, evicts) }))
		for index := finishedFirst; index < indexes; index++ {
			if r.Await(ctx, indexRuns(index, spare.Name)) {
				finish(ctx, r, spare, index)
			}
		}
		r.Await(ctx, jobHas("every index done", func(s batchv1.JobStatus) bool { return s.Succeeded == indexes }))
	})
	r.Need(ctx, until.Node(lost.Name, "back", lost.Fit))
	lost.Settle(ctx)
}

func evicts(t v1.Taint) bool {
	return t.Key == v1.TaintNodeUnreachable && t.Effect == v1.TaintEffectNoExecute
}

// tolerateLoss lets a pod stay on a lost node for some seconds, or with nil for good.
func tolerateLoss(seconds *int64) func(*v1.Pod) {
	return func(p *v1.Pod) {
		p.Spec.Tolerations = []v1.Toleration{{Key: v1.TaintNodeUnreachable, Operator: v1.TolerationOpExists, Effect: v1.TaintEffectNoExecute, TolerationSeconds: seconds}}
	}
}

func judgeNodeLoss(j *judge.Judge, h *history.History) {
	for index := range indexes {
		j.Case(fmt.Sprintf("index-%d", index), func(c *judge.Case) {
			loss := c.Fault()
			c.Given(jobAt(h, loss.Begin).CompletedIndexes == "0,1", "the first indexes were not recorded complete before the loss")
			since := indexJournal(h, index).After(loss.Begin)
			if index < finishedFirst {
				c.ExpectNone(since.Did(history.Start), "ran-again", "Index %d was recorded complete, yet it ran again", index)
				return
			}
			c.ExpectNone(since.Did(history.Start).Where(func(e history.Entry) bool { return e.Node == loss.Node }), "ran-on-lost-node",
				"Index %d was evicted, yet it ran again on the node that came back", index)
			done := since.Before(loss.End).Where(func(e history.Entry) bool { return e.Deed == history.Exit && e.Detail == "0" })
			c.Expect(len(done) == 1 && since.Starts(workload.Main) == 1, "not-finished-once", judge.At(loss.End),
				"While the node was away, index %d should have run once elsewhere; it started %d times and finished %d.", index, since.Starts(workload.Main), len(done))
		})
	}
	j.Case("job", func(c *judge.Case) {
		c.Fault()
		status := jobAt(h, h.Last)
		c.Expect(status.Succeeded == indexes, "incomplete", judge.At(h.Last), "The Job has only the indexes %q recorded complete.", status.CompletedIndexes)
	})
	j.EachPod([]string{"succeeded", "failed"}, func(c *judge.Case, pod *history.Pod) {
		before, final := c.StateAt(pod, c.Fault().Begin), c.Final(pod)
		c.Given(before.Terminal() && restartpolicy.KeptOnNodeLoss(restartpolicy.Today, before.Pod), "pod %q had not finished, or does not tolerate the loss", pod.Name)
		c.Expect(final.DeletionTimestamp == nil, "evicted", final, "Pod %q tolerates the loss, yet it was deleted.", pod.Name)
		c.Expect(final.Status.Phase == before.Status.Phase, "wrong-phase", final, "Pod %q went from %s to %s.", pod.Name, before.Status.Phase, final.Status.Phase)
		c.ExpectNone(pod.Journal.After(c.Fault().Begin), "ran-again", "Pod %q had finished, yet it ran again", pod.Name)
	})
	if h.Format > 1 {
		j.EachPod([]string{intolerant}, judgeIntolerant)
	}
}

func judgeIntolerant(c *judge.Case, pod *history.Pod) {
	before, final := c.StateAt(pod, c.Fault().Begin), c.Final(pod)
	c.Given(before.Status.Phase == v1.PodSucceeded && !restartpolicy.KeptOnNodeLoss(restartpolicy.Today, before.Pod), "pod %q had not Succeeded, or tolerates the loss", pod.Name)
	c.Expect(final.Deleted, "not-evicted", final, "Pod %q does not tolerate the loss, yet it is still there.", pod.Name)
	c.ExpectNone(pod.Journal.After(c.Fault().Begin), "ran-again", "Pod %q had finished, yet it ran again", pod.Name)
}

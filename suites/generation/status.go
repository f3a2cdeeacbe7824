package generation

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
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "generation.status",
	Claim: "A live pod's status.observedGeneration reaches its latest generation, also across a kubelet restart. Finished, rejected and mirror pods do not follow.",
	Reach: guarantee.WholeNode,
}, framework.Spec{
	Name: "live-and-ended", Workers: 1, Takes: 15 * time.Second, Unless: unlessTracked,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		mirror := n.AddStaticPods(ctx, workload.New("static"))
		ended := r.Create(ctx,
			workload.New("finished", workload.Runs(0)).On(n.Name).Once(),
			workload.New("rejected", workload.Requests(n.Share(200, v1.ResourceCPU))).On(n.Name))
		r.Start(ctx, workload.New("live").On(n.Name))
		r.Need(ctx, until.Ready(mirror...), until.Terminal(ended...))
		// Some releases write a rejected pod's status once more, at the first
		// change to it, because only that gives it a pod worker.
		r.Bump(ctx, "rejected")
		n.Flush(ctx)
		r.Mark(ctx, "ended")

		for _, pod := range slices.Concat(ended, mirror, []string{"live"}) {
			raise(ctx, r, pod, 3)
		}
		r.Await(ctx, until.Observed("live"))
		n.Flush(ctx)
		r.Mark(ctx, "raised")

		n.During(ctx, node.KubeletRestart(), func() { raise(ctx, r, "live", 3) })
		r.Await(ctx, until.Observed("live"))
		r.Mark(ctx, "restarted")
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		for _, mark := range []string{"raised", "restarted"} {
			j.Case("live-"+mark, func(c *judge.Case) {
				w := standing(c, c.Pod("live"), mark)
				c.Given(w.after.Generation > 2, "the pod was only at generation %d", w.after.Generation)
				w.expectStatus(c, c.Kubelet(w.after).TracksGeneration())
			})
		}
		j.EachPod([]string{"finished", "rejected"}, expectLeftBehind)
		j.Case("mirror", func(c *judge.Case) { expectLeftBehind(c, c.StaticPod("static")) })
	},
})

func expectLeftBehind(c *judge.Case, pod *history.Pod) {
	before, now := standing(c, pod, "ended").after, standing(c, pod, "raised").after
	c.Given(now.Generation > before.Generation, "the generation of pod %q was never raised", pod.Name)
	was := before.Status.ObservedGeneration
	c.Expect(now.Status.ObservedGeneration == was, "followed", now,
		"The observedGeneration of pod %q went from %d to %d, though the kubelet acts on no change to it.", pod.Name, was, now.Status.ObservedGeneration)
}

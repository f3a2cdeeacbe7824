package generation

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "generation.resize-conditions",
	Claim: "PodResizeInProgress and PodResizePending each carry the generation of their own resize.",
}, framework.Spec{
	Name: "stuck-and-deferred", Workers: 1, Unless: unlessTracked,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		small := v1.ResourceList{v1.ResourceCPU: resource.MustParse("10m"), v1.ResourceMemory: resource.MustParse("8Mi")}
		r.Start(ctx, workload.New("blocker", workload.Requests(n.Most(v1.ResourceCPU))).On(n.Name))
		startAt(ctx, r, workload.New(resized, workload.Requests(small), workload.Limits(v1.ResourceList{v1.ResourceMemory: resource.MustParse("128Mi")})).On(n.Name), 3)

		// The kubelet will not lower a limit below what is in use, which holds
		// the resize in progress for as long as the spec likes.
		n.Fill(ctx, resized, workload.Main, 48)
		n.AwaitMemoryUse(ctx, resized, workload.Main, 48)
		resize(ctx, r, `{"limits": {"memory": "24Mi"}}`)
		r.Await(ctx, until.Pods("resize in progress", has(v1.PodResizeInProgress), resized))
		n.Flush(ctx)

		// This would fit the node, but not beside the blocker.
		resize(ctx, r, fmt.Sprintf(`{"requests": {"cpu": %q}}`, new(n.Most(v1.ResourceCPU)[v1.ResourceCPU])))
		r.Await(ctx, until.Pods("resize pending", has(v1.PodResizePending), resized), until.Observed(resized))
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.Case("in-progress", func(c *judge.Case) {
			pod := c.Pod(resized)
			w := judgeResize(c, pod, v1.PodResizeInProgress)
			final, stamp := c.Final(pod), w.after.Condition(v1.PodResizeInProgress).ObservedGeneration
			c.Given(has(v1.PodResizeInProgress)(final) && final.Generation > w.before.Generation, "the first resize did not last until the second")
			now := final.Condition(v1.PodResizeInProgress).ObservedGeneration
			c.Expect(now == stamp, "rewritten", final, "PodResizeInProgress went from observedGeneration %d to %d, that of a resize not yet begun.", stamp, now)
		})
		j.Case("pending", func(c *judge.Case) {
			w := judgeResize(c, c.Pod(resized), v1.PodResizePending)
			reason := w.after.Condition(v1.PodResizePending).Reason
			c.Expect(reason == v1.PodReasonDeferred, "wrong-reason", w.after, "PodResizePending has reason %q; expected Deferred.", reason)
		})
	},
})

const resized = "resized"

func resize(ctx context.Context, r *framework.Run, resources string) {
	patch := fmt.Sprintf(`{"spec": {"containers": [{"name": %q, "resources": %s}]}}`, workload.Main, resources)
	r.Patch(ctx, resized, patch, "resize")
	r.Mark(ctx, "resized")
}

func judgeResize(c *judge.Case, pod *history.Pod, kind v1.PodConditionType) write {
	w, found := firstWrite(pod, has(kind))
	c.Expect(found, "no-condition", c.Final(pod), "Pod %q never got %s.", pod.Name, kind)
	c.Given(found, "there is no condition to judge")
	w.expectCondition(c, kind, c.Kubelet(w.after).TracksGeneration())
	return w
}

package generation

import (
	"context"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:           "generation.eviction-api",
	Claim:        "The Eviction API gives a pod a DisruptionTarget, EvictionByEvictionAPI, whose generation is unset or right, never wrong.",
	ControlPlane: true,
}, framework.Spec{
	Name: "evicted", Workers: 1, Unless: unlessTracked,
	Cause: func(ctx context.Context, r *framework.Run) {
		startAt(ctx, r, held(workload.New(victim).On(r.Node().Name)), 3)
		framework.Must(r.Pods().EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: victim}}))
		r.Await(ctx, until.Terminal(victim))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{victim}, func(c *judge.Case, pod *history.Pod) {
			w, ok := disruption(c, pod, "EvictionByEvictionAPI")
			switch {
			case !ok:
			case w.after.Condition(v1.DisruptionTarget).ObservedGeneration == 0:
				c.Note("the API server leaves the condition's observedGeneration unset")
			default:
				c.Note("the API server sets the condition's observedGeneration")
				w.expectCondition(c, v1.DisruptionTarget, h.APIServer.TracksGeneration())
			}
		})
	},
})

package generation

import (
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:           "generation.stale-reset",
	Claim:        "A DisruptionTarget that came to nothing for two minutes is set to False, with the pod's generation.",
	ControlPlane: true,
}, framework.Spec{
	Name: "backdated", Workers: 1, Unless: unlessTracked,
	Cause: func(ctx context.Context, r *framework.Run) {
		startAt(ctx, r, workload.New(victim).On(r.Node().Name), 4)
		// The condition is backdated, and from an older generation than the pod's.
		patch := fmt.Sprintf(`{"status": {"conditions": [{"type": %q, "status": "True", "observedGeneration": 2, "lastTransitionTime": %q}]}}`,
			v1.DisruptionTarget, time.Now().Add(-time.Hour).UTC().Format(time.RFC3339))
		r.Patch(ctx, victim, patch, "status")
		r.Await(ctx, until.Pods("DisruptionTarget reset", reset, victim))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{victim}, func(c *judge.Case, pod *history.Pod) {
			_, planted := pod.States.First(disrupted)
			c.Given(planted, "the pod never had a DisruptionTarget")
			w, found := firstWrite(pod, reset)
			if c.Expect(found, "not-reset", c.Final(pod), "The stale DisruptionTarget of pod %q was never reset.", pod.Name) {
				w.expectCondition(c, v1.DisruptionTarget, h.APIServer.TracksGeneration())
			}
		})
	},
})

func reset(s history.State) bool {
	return s.Condition(v1.DisruptionTarget).Status == v1.ConditionFalse
}

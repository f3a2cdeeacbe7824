package priority

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/podsort"
)

var classValues = map[string]int32{"lowest": math.MinInt32, "negative": -10, "low": 1, "high": 1000, "highest": 1_000_000_000}

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:           "priority.class-resolves",
	Claim:        "A pod's PriorityClass becomes its spec.priority, negative values too, and no class gives 0.",
	ControlPlane: true,
}, framework.Spec{
	Name: "five-classes", Workers: 1,
	Cause: func(ctx context.Context, r *framework.Run) {
		pods := []*workload.Pod{workload.New("classless").On(r.Node().Name)}
		for name, value := range classValues {
			pods = append(pods, workload.New(name).On(r.Node().Name).Class(r.PriorityClass(ctx, value)))
		}
		r.Start(ctx, pods...)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod(append(slices.Sorted(maps.Keys(classValues)), "classless"), func(c *judge.Case, pod *history.Pod) {
			final, want := c.Final(pod), classValues[pod.Name]
			if class := final.Spec.PriorityClassName; pod.Name == "classless" && class != "" {
				c.NotApplicable("the cluster gives such a pod its default class, " + class)
			}
			c.Given(pod.Name == "classless" || slices.Contains(h.Classes, history.Class{Name: final.Spec.PriorityClassName, Value: want}),
				"pod %q does not name a class of value %d", pod.Name, want)
			c.Expect(final.Spec.Priority != nil && *final.Spec.Priority == want, "wrong-priority", final,
				"Pod %q has priority %d (set: %t); expected %d.", pod.Name, podsort.Priority(final.Pod), final.Spec.Priority != nil, want)
		})
	},
})

// Package termination checks how a pod is stopped: its grace period, its hooks, the
// order of its containers, and what a fault does to those.
package termination

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
)

// modest makes a pod Burstable as its requests, and Guaranteed as its limits. Each class has its cgroups in a place of its own.
var modest = v1.ResourceList{v1.ResourceCPU: resource.MustParse("100m"), v1.ResourceMemory: resource.MustParse("64Mi")}

func deleteAll(ctx context.Context, r *framework.Run, pods ...string) {
	for _, pod := range pods {
		r.Delete(ctx, pod)
	}
}

// did holds once the main container of each pod has journaled an action.
func did(action history.Action, pods ...string) until.Condition {
	var all []until.Condition
	for _, pod := range pods {
		all = append(all, until.Did(pod, workload.Main, action, 1, history.Moment{}))
	}
	return until.All(all...)
}

// stoppedBy judges a pod that was to end, by a rule and then by all that are about stopping.
func stoppedBy(about lifecycle.RuleID) func(*judge.Case, *history.Pod) {
	also := slices.DeleteFunc([]lifecycle.RuleID{lifecycle.GracePeriod, lifecycle.PreStopHook, lifecycle.SidecarsStopLast, lifecycle.Deletion, lifecycle.RestartPolicy},
		func(rule lifecycle.RuleID) bool { return rule == about })
	return func(c *judge.Case, pod *history.Pod) {
		if c.Obeys(pod, about, also...) {
			final := c.Final(pod)
			c.Given(final.Terminal() && (final.Deleted || final.DeletionTimestamp == nil), "pod %q had not ended and gone by the end", pod.Name)
		}
	}
}

package resources

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/faults"
	"github.com/podproof/podproof/suites/internal/gates"
)

// resizePoints have a pod each.
var resizePoints = []fault.CrashPoint{{Name: "not-yet-applied", Before: "UpdateContainerResources"}, {Name: "just-applied", After: "UpdateContainerResources"}}

var underWay = framework.Spec{
	Name: "under-way", Workers: 1, Takes: 20 * time.Second, Hazards: []guarantee.Hazard{guarantee.KubeletSettings}, Unless: gates.UnlessOn(resizeGate),
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		n.AddRuntimeProxy(ctx, node.KubeletSettings{})
		pods := r.Start(ctx, smallPod(resizePoints[0].Name).On(n.Name), smallPod(resizePoints[1].Name).On(n.Name))
		held := n.SetCrashPoints(ctx, resizePoints...)
		for _, pod := range pods {
			enlarge(ctx, r, pod, "10m")
		}
		r.Need(ctx, held.Reached())
		held.Inject(ctx, node.KubeletKill())
		n.Flush(ctx)
		r.Await(ctx, large.shownBy(pods[0]), large.shownBy(pods[1]), until.Pods("no longer resizing", func(s history.State) bool { return !resizing(s) }, pods...))
		r.Note(ctx, "resized", cgroupLimits(ctx, r, n.Offers(ctx, history.Debugging), pods...))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		for _, point := range resizePoints {
			j.EachPod([]string{point.Name}, func(c *judge.Case, pod *history.Pod) {
				faults.Proven(c, h, node.KubeletKill().Name)
				found := c.Mark("resized")
				s := c.StateAt(pod, found.At)
				c.Keeps(pod, lifecycle.ContainersKept, lifecycle.NoUnexplained)
				c.Expect(large.shownIn(s) && !resizing(s), "resize-lost", s, "The kubelet was killed %s, and the pod shows %+v; expected %+v, and no resize in progress.", point, sizeOf(s), large)
				if h.Lacks(history.Debugging) == "" {
					large.expectCgroup(c, pod, found)
				}
			})
		}
	},
}

func resizing(s history.State) bool {
	return s.Condition(v1.PodResizeInProgress).Status == v1.ConditionTrue
}

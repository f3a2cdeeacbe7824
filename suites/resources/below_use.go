package resources

import (
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
)

const full = "full"

// belowUse lowers a memory limit below what its container uses, and then raises it.
var belowUse = framework.Spec{
	Name: "below-use", Workers: 1, Takes: 15 * time.Second, Unless: unlessMemoryFalls, UnlessNode: framework.UnlessKubelet(unlessMemoryFalls),
	Cause: func(ctx context.Context, r *framework.Run) {
		const patch = `{"spec": {"containers": [{"name": %q, "resources": {"limits": {"memory": %q}}}]}}`
		n := r.Node()
		r.Start(ctx, smallPod(full).On(n.Name))
		n.Fill(ctx, full, workload.Main, 40)
		n.AwaitMemoryUse(ctx, full, workload.Main, 40)
		r.Patch(ctx, full, fmt.Sprintf(patch, workload.Main, "32Mi"), "resize")
		r.Await(ctx, until.Pods("refused", failedToResize, full))
		r.Mark(ctx, "lowered")
		r.Patch(ctx, full, fmt.Sprintf(patch, workload.Main, large.Limit), "resize")
		r.AwaitFor(ctx, nextTry, until.Pods("resized", raised, full))
		r.Mark(ctx, "raised")
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{full}, func(c *judge.Case, pod *history.Pod) {
			c.Keeps(pod, lifecycle.NoUnexplained)
			s := c.StateAt(pod, c.Mark("lowered").At)
			c.Expect(failedToResize(s) && small.shownIn(s) && s.Container(workload.Main).RestartCount == 0, "limit-below-use", s,
				"Pod %q uses more than its new limit, and shows %+v; expected it to run on with %+v, and to report an error in its resize.", full, sizeOf(s), small)
			s = c.StateAt(pod, c.Mark("raised").At)
			c.Expect(raised(s), "not-resized", s, "Pod %q was given a limit of %s after a resize that failed, and shows %+v or is still being resized.", full, large.Limit, sizeOf(s))
		})
	},
}

func failedToResize(s history.State) bool {
	return s.Condition(v1.PodResizeInProgress).Reason == v1.PodReasonError
}

func raised(s history.State) bool { return sizeOf(s).Limit == large.Limit && !resizing(s) }

package termination

import (
	"context"
	"strings"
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
	"github.com/podproof/podproof/suites/internal/faults"
)

var leavers = []string{"before-power-cut", "in-power-cut", "while-down", "undisturbed"}

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "termination.leaves-nothing",
	Claim: "Two garbage collections after a pod has gone, its node has nothing of it, also if it was deleted by force during a fault.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-way", Workers: 1, Takes: 90 * time.Second, Waits: time.Minute, Hazards: faults.CutsPower,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		var pods []*workload.Pod
		for i, name := range leavers {
			pods = append(pods, workload.New(name, workload.HostPort(31900+int32(i))).Init("init").EmptyDir("data", v1.StorageMediumMemory).On(n.Name))
		}
		r.Note(ctx, "running", n.Traces(ctx, r.Start(ctx, pods...)...))
		r.Delete(ctx, "before-power-cut")
		r.Need(ctx, until.Gone("before-power-cut"))
		n.During(ctx, node.PowerCut(), func() { r.DeleteWithGrace(ctx, "in-power-cut", 0) })
		r.Need(ctx, until.Running("while-down", workload.Main, 1), until.Running("undisturbed", workload.Main, 1))
		n.During(ctx, node.KubeletKill(), func() { r.DeleteWithGrace(ctx, "while-down", 0) })
		n.Flush(ctx)
		r.Delete(ctx, "undisturbed")
		r.Need(ctx, until.Gone(leavers...))
		n.AwaitCollection(ctx, leavers...)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod(leavers, func(c *judge.Case, pod *history.Pod) {
			faults.Proven(c, h, node.KubeletKill().Name)
			had := c.Mark("running").Facts[pod.Name]
			c.Given(strings.HasPrefix(had, "cgroup folder mount") && strings.Contains(had, "container sandbox"), "pod %q showed only %q on the node while it ran", pod.Name, had)
			c.Note("Looked for: %s.", had)
			c.Obeys(pod, lifecycle.NothingLeaks)
		})
	},
})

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
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "termination.deleted-while-down",
	Claim: "A pod that is deleted while the kubelet is down is stopped, with no grace if that was by force, and leaves no folder, mount or cgroup on the node. " +
		"A pod that was rejected, or no longer suits the node, goes too.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "kubelet-kill", Workers: 1, Takes: 15 * time.Second,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		tooBig := workload.Requests(n.Share(200, v1.ResourceCPU))
		r.Create(ctx, workload.New("rejected", tooBig).On(n.Name))
		ran := r.Start(ctx,
			workload.New("unsuited").EmptyDir("data", v1.StorageMediumMemory).Selecting(n.Label(ctx)).On(n.Name),
			workload.New("deleted").EmptyDir("data", v1.StorageMediumMemory).On(n.Name),
			workload.New("force-deleted", workload.Lingers(), workload.Limits(modest)).EmptyDir("data", v1.StorageMediumMemory).On(n.Name).Grace(600))
		r.Need(ctx, until.Terminal("rejected"))
		r.Note(ctx, "running", n.Traces(ctx, ran...))
		n.During(ctx, node.KubeletKill(), func() {
			r.Create(ctx, workload.New("never-seen", tooBig).On(n.Name))
			n.Unlabel(ctx)
			deleteAll(ctx, r, "deleted", "unsuited", "rejected", "never-seen")
			r.DeleteWithGrace(ctx, "force-deleted", 0)
		})
		r.Await(ctx, until.Gone("deleted", "unsuited", "rejected", "never-seen"))
		all := append(ran, "rejected", "never-seen")
		n.NoteWhenCleanedUp(ctx, "gone", all...)
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"deleted", "unsuited", "force-deleted"}, func(c *judge.Case, pod *history.Pod) {
			had := c.Mark("running").Facts[pod.Name]
			c.Given(strings.HasPrefix(had, "cgroup folder mount"), "pod %q showed only %q on the node while it ran", pod.Name, had)
			expectNothingLeft(c, pod)
		})
		j.EachPod([]string{"rejected", "never-seen"}, expectNothingLeft)
	},
})

func expectNothingLeft(c *judge.Case, pod *history.Pod) {
	c.Fault()
	c.Keeps(pod, lifecycle.Deletion, lifecycle.RestartPolicy, lifecycle.GracePeriod)
	final, left := c.Final(pod), c.Mark("gone").Facts[pod.Name]
	c.Given(final.Deleted, "pod %q had not gone by the end", pod.Name)
	c.Expect(left == "", "left-on-node", final, "Pod %q is gone from the API, and the node still has these of it: %s.", pod.Name, left)
}

package reboot

import (
	"context"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "reboot.restart-count",
	Claim: "After a power cut, each running container of an Always pod starts once more, and its restart count rises by exactly 1.",
	Reach: guarantee.WholeNode,
}, framework.Spec{
	Name: "power-cut", Workers: 1, Takes: 20 * time.Second, Hazards: cutsPower, UnlessNode: framework.UnlessStaticPods,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		static := n.AddStaticPod(ctx, workload.New("static"))
		r.Start(ctx,
			workload.New("two-containers").Container("second").On(n.Name),
			workload.New("restarted-before", workload.Runs(1, workload.Waits)).On(n.Name),
			workload.New("with-sidecar").Sidecar("sidecar").On(n.Name))
		r.Need(ctx, until.Ready(static), until.Running("restarted-before", workload.Main, 1))
		n.Inject(ctx, node.PowerCut())
		r.Await(ctx,
			until.Running("two-containers", workload.Main, 1), until.Running("two-containers", "second", 1),
			until.Running("restarted-before", workload.Main, 2), until.Running("with-sidecar", workload.Main, 1),
			until.Running(static, workload.Main, 1))
		n.Settle(ctx)
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"two-containers", "restarted-before", "with-sidecar"}, expectOneMoreStart)
		j.Case("static", func(c *judge.Case) { expectOneMoreStart(c, c.Pod("static-"+c.Fault().Node)) })
	},
})

func expectOneMoreStart(c *judge.Case, pod *history.Pod) {
	since := sinceCut(c, pod)
	before, final := c.StateAt(pod, c.Fault().Begin), c.Final(pod)
	for _, was := range before.Containers() {
		c.Given(was.State.Running != nil, "container %q was not running before the power cut", was.Name)
		now := final.Container(was.Name)
		c.Expect(since.Starts(was.Name) == 1 && now.State.Running != nil, "not-started-once", final,
			"Container %q of pod %q started %d times after the power cut, and is %s.", was.Name, pod.Name, since.Starts(was.Name), history.Describe(now.State))
		c.Expect(now.RestartCount == was.RestartCount+1, "wrong-count", final,
			"The restart count of container %q in pod %q went from %d to %d.", was.Name, pod.Name, was.RestartCount, now.RestartCount)
	}
}

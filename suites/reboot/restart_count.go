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
	"github.com/podproof/podproof/reference/lifecycle"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "reboot.restart-count",
	Claim: "After a power cut, each running container of an Always pod starts once more, and its restart count rises by exactly 1.",
	Reach: guarantee.WholeNode,
}, framework.Spec{
	Name: "power-cut", Workers: 1, Takes: 20 * time.Second, Hazards: cutsPower,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		static := n.AddStaticPods(ctx, workload.New("static"))
		r.Start(ctx,
			workload.New("two-containers").Container("second").On(n.Name),
			workload.New("restarted-before", workload.Runs(1, workload.Waits)).On(n.Name),
			workload.New("with-sidecar").Sidecar("sidecar").On(n.Name))
		r.Need(ctx, until.Ready(static...), until.Running("restarted-before", workload.Main, 1))
		n.Inject(ctx, node.PowerCut())
		back := []until.Condition{until.Running("two-containers", "second", 1), until.Running("restarted-before", workload.Main, 2)}
		for _, pod := range append(static, "two-containers", "with-sidecar") {
			back = append(back, until.Running(pod, workload.Main, 1))
		}
		r.Await(ctx, back...)
		n.Settle(ctx)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		oneMoreStart := func(c *judge.Case, pod *history.Pod) { expectOneMoreStart(c, pod, h.OnNode != "") }
		j.EachPod([]string{"two-containers", "restarted-before", "with-sidecar"}, oneMoreStart)
		j.Case("static", func(c *judge.Case) { oneMoreStart(c, c.StaticPod("static")) })
	},
})

func expectOneMoreStart(c *judge.Case, pod *history.Pod, certifying bool) {
	since, before, final := sinceCut(c, pod), c.StateAt(pod, c.Fault().Begin), c.Final(pod)
	if !c.Obeys(pod, lifecycle.RestartCount, lifecycle.RestartPolicy, lifecycle.NoUnexplained, lifecycle.StatusIsTrue) {
		return
	}
	for _, was := range before.Containers() {
		now := final.Container(was.Name)
		c.Given(was.State.Running != nil && since.Starts(was.Name) == 1 && now.State.Running != nil, "container %q was not running both before the power cut and after", was.Name)
	}
	// The model lets a sidecar count anew, since the kubelet may have removed the old one. Here it has had no time to.
	for _, was := range before.Status.InitContainerStatuses {
		count := final.Container(was.Name).RestartCount
		c.Expect(count == was.RestartCount+1 || certifying && count <= was.RestartCount, "wrong-count", final,
			"The restart count of sidecar %q in pod %q went from %d to %d.", was.Name, pod.Name, was.RestartCount, count)
	}
}

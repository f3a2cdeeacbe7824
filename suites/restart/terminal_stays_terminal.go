package restart

import (
	"context"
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
	ID:    "restart.terminal-stays-terminal",
	Claim: "Succeeded, Failed and rejected pods keep their phase, reason and container states through a kubelet restart, even if the node no longer suits them.",
	Reach: guarantee.WholeNode,
}, withEachSignal(20*time.Second, 0, restartTerminalPods, judgeTerminalPods)...)

func restartTerminalPods(ctx context.Context, r *framework.Run, fault node.Fault) {
	n := r.Node()
	key, value := n.Label(ctx)
	finishing := func(name string, code int) *workload.Pod {
		return workload.New(name, workload.Runs(code)).On(n.Name).Once()
	}
	r.Start(ctx, workload.New("blocker", workload.HostPort(8080)).On(n.Name))
	names := r.Create(ctx,
		finishing("succeeded", 0),
		finishing("succeeded-on-failure", 0).Restart(v1.RestartPolicyOnFailure),
		finishing("failed", 7),
		finishing("succeeded-unsuited", 0).Selecting(key, value),
		finishing("failed-unsuited", 7).Selecting(key, value),
		workload.New("rejected", workload.Requests(n.Share(5000, v1.ResourceCPU))).On(n.Name),
		workload.New("rejected-now-fits", workload.HostPort(8080)).On(n.Name))
	r.Need(ctx, until.Terminal(names...))
	r.Delete(ctx, "blocker")
	r.Need(ctx, until.Gone("blocker"))
	n.Unlabel(ctx)
	n.Flush(ctx)

	n.Inject(ctx, fault)
	n.Flush(ctx)
}

func judgeTerminalPods(j *judge.Judge, _ *history.History) {
	j.EachPod([]string{"succeeded", "succeeded-on-failure", "failed", "succeeded-unsuited", "failed-unsuited"}, func(c *judge.Case, pod *history.Pod) {
		c.Given(len(pod.Journal.Did(history.Exit)) > 0, "pod %q never ran", pod.Name)
		expectUnchanged(c, pod)
	})
	j.EachPod([]string{"rejected", "rejected-now-fits"}, expectUnchanged)
}

func expectUnchanged(c *judge.Case, pod *history.Pod) {
	c.Given(c.StateAt(pod, c.Fault().Begin).Terminal(), "pod %q had not ended before the fault", pod.Name)
	c.Obeys(pod, lifecycle.EndedStaysEnded, lifecycle.TerminalIsFinal)
}

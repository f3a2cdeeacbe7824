package restart

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	ID:    "restart.catches-up",
	Claim: "A container that exited, and a pod that was deleted, while the kubelet was down are each handled once.",
	Reach: guarantee.WholeNode,
}, withEachSignal(15*time.Second, 0, missChanges, judgeCatchingUp)...)

func missChanges(ctx context.Context, r *framework.Run, fault node.Fault) {
	n := r.Node()
	r.Start(ctx,
		workload.New("exited").On(n.Name), workload.New("finished").On(n.Name).Once(),
		workload.New("deleted").On(n.Name), workload.New("force-deleted").On(n.Name),
		// These two are there for the invariants about how a pod is stopped.
		workload.New("in-order", workload.Hook(history.PreStop, time.Second, workload.Pass)).Sidecar("sidecar").On(n.Name),
		workload.New("lingering", workload.Lingers()).On(n.Name).Grace(8))
	n.During(ctx, fault, func() {
		n.Exit(ctx, "exited", workload.Main, 3)
		n.Exit(ctx, "finished", workload.Main, 5)
		for _, pod := range []string{"deleted", "in-order", "lingering"} {
			r.Delete(ctx, pod)
		}
		framework.Must(r.Pods().Delete(ctx, "force-deleted", *metav1.NewDeleteOptions(0)))
	})
	r.Await(ctx, until.Running("exited", workload.Main, 1), until.Terminal("finished"), until.Gone("deleted", "in-order", "lingering"))
	n.AwaitDeath(ctx, "force-deleted", workload.Main)
	n.Settle(ctx)
}

func judgeCatchingUp(j *judge.Judge, _ *history.History) {
	j.EachPod([]string{"exited"}, func(c *judge.Case, pod *history.Pod) {
		if c.Obeys(pod, lifecycle.StatusIsTrue, lifecycle.RestartPolicy, lifecycle.RestartCount, lifecycle.NoUnexplained) {
			c.Given(c.Final(pod).Container(workload.Main).RestartCount == 1, "pod %q had not restarted by the end", pod.Name)
		}
	})
	j.EachPod([]string{"finished"}, func(c *judge.Case, pod *history.Pod) {
		if c.Obeys(pod, lifecycle.StatusIsTrue, lifecycle.RestartPolicy, lifecycle.EndPhase) {
			c.Given(c.Final(pod).Terminal(), "pod %q had not ended by the end", pod.Name)
		}
	})
	j.EachPod([]string{"deleted"}, func(c *judge.Case, pod *history.Pod) {
		terms := len(pod.Journal.After(c.Fault().Begin).Did(history.Term))
		c.Expect(terms == 1, "not-stopped-once", c.Final(pod), "Pod %q got SIGTERM %d times.", pod.Name, terms)
		c.Obeys(pod, lifecycle.Deletion, lifecycle.RestartPolicy)
	})
	// A pod that the kubelet no longer knows may be killed with no SIGTERM, so the spec asks the node.
	j.EachPod([]string{"force-deleted"}, func(c *judge.Case, pod *history.Pod) {
		c.Expect(c.Mark(pod.Name).Facts["alive"] == "false", "still-running", c.Final(pod), "Pod %q is gone from the API, but its container still runs.", pod.Name)
		c.Obeys(pod, lifecycle.RestartPolicy, lifecycle.Deletion)
	})
}

package restart

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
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
		workload.New("deleted").On(n.Name), workload.New("force-deleted").On(n.Name))
	n.During(ctx, fault, func() {
		n.Exit(ctx, "exited", workload.Main, 3)
		n.Exit(ctx, "finished", workload.Main, 5)
		r.Delete(ctx, "deleted")
		framework.Must(r.Pods().Delete(ctx, "force-deleted", *metav1.NewDeleteOptions(0)))
	})
	r.Await(ctx, until.Running("exited", workload.Main, 1), until.Terminal("finished"), until.Gone("deleted"))
	n.AwaitDeath(ctx, "force-deleted", workload.Main)
	n.Settle(ctx)
}

func judgeCatchingUp(j *judge.Judge, _ *history.History) {
	j.EachPod([]string{"exited"}, func(c *judge.Case, pod *history.Pod) {
		final := c.Final(pod)
		main, starts := final.Container(workload.Main), pod.Journal.After(c.Fault().Begin).Starts(workload.Main)
		c.Expect(starts == 1 && main.RestartCount == 1 && main.State.Running != nil, "not-restarted-once", final,
			"Pod %q should be running after one restart; it started %d more times, and is %s with a count of %d.",
			pod.Name, starts, history.Describe(main.State), main.RestartCount)
		c.Expect(exitedWith(main.LastTerminationState, 3), "exit-lost", final,
			"The last state of pod %q is %s; its container exited 3.", pod.Name, history.Describe(main.LastTerminationState))
	})
	j.EachPod([]string{"finished"}, func(c *judge.Case, pod *history.Pod) {
		final := c.Final(pod)
		state := final.Container(workload.Main).State
		c.Expect(final.Status.Phase == v1.PodFailed && exitedWith(state, 5), "exit-lost", final,
			"Pod %q is %s, and its container is %s; it exited 5.", pod.Name, final.Status.Phase, history.Describe(state))
		c.ExpectNone(pod.Journal.After(c.Fault().Begin).Did(history.Start), "ran-again", "Pod %q must run only once", pod.Name)
	})
	j.EachPod([]string{"deleted"}, func(c *judge.Case, pod *history.Pod) {
		final, since := c.Final(pod), pod.Journal.After(c.Fault().Begin)
		c.Expect(final.Deleted, "still-there", final, "Pod %q is still in the API.", pod.Name)
		c.Expect(len(since.Did(history.Term)) == 1, "not-stopped-once", final, "Pod %q got SIGTERM %d times.", pod.Name, len(since.Did(history.Term)))
		c.ExpectNone(since.Did(history.Start), "ran-again", "Pod %q was deleted, yet it started", pod.Name)
	})
	// A pod that the kubelet no longer knows may be killed with no SIGTERM.
	j.EachPod([]string{"force-deleted"}, func(c *judge.Case, pod *history.Pod) {
		c.Expect(c.Mark(pod.Name).Facts["alive"] == "false", "still-running", c.Final(pod), "Pod %q is gone from the API, but its container still runs.", pod.Name)
		c.ExpectNone(pod.Journal.After(c.Fault().Begin).Did(history.Start), "ran-again", "Pod %q was deleted, yet it started", pod.Name)
	})
}

func exitedWith(state v1.ContainerState, code int32) bool {
	return state.Terminated != nil && state.Terminated.ExitCode == code
}

package shutdown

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
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "shutdown.admission",
	Claim: "New pods are rejected during a shutdown, and admitted once it is called off.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "called-off", Workers: 1, Takes: 25 * time.Second, Needs: history.GracefulShutdown,
	Hazards: []guarantee.Hazard{guarantee.Shutdown, guarantee.KubeletSettings},
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		n.Configure(ctx, node.KubeletSettings{ShutdownGracePeriod: "5s"})
		n.CallOffShutdown(ctx, func() {
			r.Await(ctx, until.Decided(r.Create(ctx, workload.New("during").On(n.Name))...))
			r.Await(ctx, until.Node(n.Name, "not Ready", func(s history.Node) bool { return s.Ready != v1.ConditionTrue }))
		})
		r.Await(ctx, until.Decided(r.Create(ctx, workload.New("after").On(n.Name))...))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{"during"}, func(c *judge.Case, pod *history.Pod) {
			s := c.StateAt(pod, faults.Proven(c, h, node.Shutdown().Name).End)
			if c.ExpectNone(pod.Journal, "admitted", "Pod %q came during a shutdown, yet it ran", pod.Name) {
				c.Given(s.Terminal(), "the kubelet had not decided on pod %q", pod.Name)
				c.Expect(s.Status.Reason == "NodeShutdown", "wrong-reason", s, "Pod %q was rejected with the reason %q; expected NodeShutdown.", pod.Name, s.Status.Reason)
			}
		})
		j.EachPod([]string{"after"}, func(c *judge.Case, pod *history.Pod) {
			final := c.Final(pod)
			if c.Expect(!final.Terminal(), "rejected", final, "The shutdown was called off, and pod %q was rejected with the reason %q.", pod.Name, final.Status.Reason) {
				c.Given(final.Ready(), "pod %q had not started by the end", pod.Name)
			}
		})
	},
})

package priority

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
	"github.com/podproof/podproof/reference/admission"
	"github.com/podproof/podproof/suites/internal/contest"
	"github.com/podproof/podproof/suites/internal/survival"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "priority.displaces-running-pod",
	Claim: "With the gate on, a higher-priority pod that arrived while the kubelet was down takes a running pod's host port, " +
		"and the running pod fails. With the gate off, it keeps running.",
	Reach: guarantee.KubeletConfig,
},
	displacement("stock", nil, admission.ByCreationTime),
	displacement("gate-on", contest.GateOn, admission.ByPriority))

func displacement(name string, gates map[string]bool, order admission.Order) framework.Spec {
	return framework.Spec{
		Name: name, Workers: 1, Takes: 15 * time.Second, Gates: gates,
		Cause: func(ctx context.Context, r *framework.Run) {
			n := r.Node()
			r.Start(ctx, workload.New("incumbent", workload.HostPort(8080)).On(n.Name).Class(r.PriorityClass(ctx, 1)))
			newcomer := workload.New("arrival", workload.HostPort(8080)).On(n.Name).Class(r.PriorityClass(ctx, 1000))
			r.NextSecond(ctx)
			n.During(ctx, node.KubeletRestart(), func() { r.Create(ctx, newcomer) })
			r.Await(ctx, until.Decided("arrival"))
			r.Await(ctx, until.Any(until.Terminal("arrival"), until.Terminal("incumbent")))
			n.Settle(ctx)
			var displaced bool
			r.View(func(h *history.History) { displaced = until.Terminal("incumbent").Met(h) })
			if displaced {
				n.AwaitDeath(ctx, "incumbent", workload.Main)
			}
		},
		Judge: func(j *judge.Judge, h *history.History) {
			j.Case("host-port", func(c *judge.Case) {
				outcome := contest.AtRestart(c, order, "incumbent", "arrival").Judge(c)
				c.Given(len(outcome.Rejected) == 1, "the two pods do not contend")
				incumbent := c.Pod("incumbent")
				if outcome.Rejected[0].Pod.Name != incumbent.Name {
					survival.Expect(c, incumbent)
					return
				}
				expectStopped(c, h, incumbent)
			})
		},
	}
}

// expectStopped expects a displaced pod's container to be dead. The kubelet may
// remove the pod's cgroup as it sends SIGTERM, and that death leaves no line in the journal.
func expectStopped(c *judge.Case, h *history.History, pod *history.Pod) {
	death, _ := h.Mark(pod.Name) // A stored history may lack it, and is then judged by its journal alone.
	exited := len(pod.Journal.Did(history.Exit)) == 1
	killed := !exited && death.Facts["alive"] == "false"
	c.Expect(exited || killed, "loser-keeps-running", c.Final(pod), "Pod %q lost its port, but its container was never stopped.", pod.Name)
	if killed {
		c.Note("the container was killed before it could exit")
	}
}

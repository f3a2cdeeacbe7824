package ports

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
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "ports.conflict-fails-loser",
	Claim: "Of pods that want one host port, the first in the kubelet's order runs. The others fail with reason NodePorts and never start.",
	Reach: guarantee.KubeletConfig,
},
	threeWantPort80("stock", nil, admission.ByCreationTime),
	threeWantPort80("gate-on", contest.GateOn, admission.ByPriority))

func threeWantPort80(name string, gates map[string]bool, order admission.Order) framework.Spec {
	oldestFirst := []string{"without-priority", "priority-10-old", "priority-10-new"}
	return framework.Spec{
		Name: name, Workers: 1, Takes: 15 * time.Second, Gates: gates,
		Cause: func(ctx context.Context, r *framework.Run) {
			n, ten := r.Node(), r.PriorityClass(ctx, 10)
			n.During(ctx, node.KubeletRestart(), func() {
				for i, class := range []string{"", ten, ten} {
					r.NextSecond(ctx)
					r.Create(ctx, workload.New(oldestFirst[i], workload.HostPort(80)).On(n.Name).Class(class))
				}
			})
			r.Await(ctx, until.Decided(oldestFirst...))
			n.Settle(ctx)
		},
		Judge: func(j *judge.Judge, _ *history.History) {
			j.Case("port-80", func(c *judge.Case) {
				outcome := contest.AtRestart(c, order, oldestFirst...).Judge(c)
				c.Given(len(outcome.Rejected) == 2, "the three pods do not contend")
			})
		},
	}
}

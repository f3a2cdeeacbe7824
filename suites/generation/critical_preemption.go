package generation

import (
	"context"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "generation.critical-preemption",
	Claim: "A pod that the kubelet preempts for a critical one fails as Preempting, with a DisruptionTarget, TerminationByKubelet, that has its generation.",
	Reach: guarantee.WholeNode,
}, framework.Spec{
	Name: "critical-pod", Workers: 1, Unless: unlessTracked, Needs: history.CriticalPods, Hazards: []guarantee.Hazard{guarantee.Eviction},
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		most := workload.Requests(n.Most(v1.ResourceCPU))
		startAt(ctx, r, workload.New(victim, most).On(n.Name), 4)
		r.Create(ctx, workload.New("critical", most).On(n.Name).Class("system-node-critical"))
		r.Await(ctx, markedAndEnded)
	},
	Judge: byKubelet("Preempting"),
})

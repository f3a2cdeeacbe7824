package generation

import (
	"context"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:           "generation.scheduler-preemption",
	Claim:        "The scheduler gives a pod that it preempts a DisruptionTarget, PreemptionByScheduler, with the pod's generation.",
	Reach:        guarantee.WholeNode,
	ControlPlane: true,
}, framework.Spec{
	Name: "preempted", Workers: 1, Unless: unlessTracked, Hazards: []guarantee.Hazard{guarantee.Eviction},
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		most := workload.Requests(n.Most(v1.ResourceCPU))
		startAt(ctx, r, held(workload.New(victim, most).On(n.Name)), 3)
		// The scheduler reads pods from a cache. Once it has bound a later pod,
		// it has seen the victim's last change.
		r.Start(ctx, workload.New("later").ScheduledTo(n.Name))
		r.Create(ctx, workload.New("preemptor", most).ScheduledTo(n.Name).Class(r.PriorityClass(ctx, 1000)))
		r.Await(ctx, until.Terminal(victim))
	},
	Judge: byControlPlane(v1.PodReasonPreemptionByScheduler),
})

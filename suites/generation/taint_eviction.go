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
	ID:           "generation.taint-eviction",
	Claim:        "A pod evicted for a NoExecute taint gets a DisruptionTarget, DeletionByTaintManager, with its generation.",
	Reach:        guarantee.WholeNode,
	ControlPlane: true,
}, framework.Spec{
	Name: "no-execute", Workers: 1, Unless: unlessTracked, Hazards: []guarantee.Hazard{guarantee.Eviction},
	Cause: func(ctx context.Context, r *framework.Run) {
		startAt(ctx, r, held(workload.New(victim).On(r.Node().Name)), 4)
		r.Node().Taint(ctx, v1.TaintEffectNoExecute)
		r.Await(ctx, until.Terminal(victim))
	},
	Judge: byControlPlane("DeletionByTaintManager"),
})

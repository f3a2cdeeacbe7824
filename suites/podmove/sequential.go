package podmove

import (
	"context"
	"fmt"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/mover"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "podmove.sequential",
	Claim: "Moving every pod of an owner in turn ends with as many Ready clones on the target and no rollout, and never with fewer Ready pods on the way.",
	Reach: guarantee.WholeNode, ControlPlane: true,
}, moveAll(deployment), moveAll(replicaSet), moveAll(replicationController))

func moveAll(kind string) framework.Spec {
	const replicas = 3
	mark := func(i int) string { return fmt.Sprintf("move-%d", i+1) }
	return framework.Spec{
		Name: kind, Workers: 2, Takes: 30 * time.Second,
		Cause: func(ctx context.Context, r *framework.Run) {
			m := mover.New(r.Client, mover.Options{})
			for i, pod := range deploy(ctx, r, kind, replicas) {
				move(ctx, ctx, r, m, pod, mark(i))
			}
			r.Await(ctx, steady(replicas))
			r.Mark(ctx, "done")
		},
		Judge: func(j *judge.Judge, h *history.History) {
			replicas := replicas
			if deployed, found := h.Mark("deployed"); found { // A stored history may have more.
				replicas = max(replicas, len(members(h, deployed.At)))
			}
			for i := range replicas {
				j.Case(mark(i), func(c *judge.Case) { expectMoved(c, h, mark(i)) })
			}
			j.Case("owner", func(c *judge.Case) {
				expectRestored(c, h, "done")
				left := members(h, h.Last)
				c.Expect(len(left) == replicas, "wrong-pod-count", judge.At(h.Last), "The owner ends with %d pods.", len(left))
			})
			j.Case("availability", func(c *judge.Case) { expectAvailable(c, h, replicas) })
		},
	}
}

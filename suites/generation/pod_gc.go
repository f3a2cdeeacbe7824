package generation

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:           "generation.pod-gc",
	Claim:        "Pod GC fails a pod whose node is gone, and puts its generation on both the status and a DisruptionTarget, DeletionByPodGC.",
	Reach:        guarantee.OwnCluster,
	ControlPlane: true,
}, framework.Spec{
	Name: "node-deleted", Takes: time.Minute, Waits: 40 * time.Second, Unless: unlessTracked, Hazards: []guarantee.Hazard{guarantee.GhostNode},
	Cause: func(ctx context.Context, r *framework.Run) {
		// Pod GC looks every 20 s, and gives a missing node 40 s to come back.
		const quarantine = 80 * time.Second
		ghost := r.GhostNode(ctx)
		r.Create(ctx, held(workload.New(victim).On(ghost)))
		raise(ctx, r, victim, 5)
		r.DeleteGhostNode(ctx, ghost)
		r.AwaitFor(ctx, quarantine, until.Pods("deleted", func(s history.State) bool { return s.DeletionTimestamp != nil }, victim))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		byControlPlane("DeletionByPodGC")(j, h)
		j.Case("status", func(c *judge.Case) {
			pod := c.Pod(victim)
			w, failed := firstWrite(pod, func(s history.State) bool { return s.Status.Phase == v1.PodFailed })
			if c.Expect(failed, "not-failed", c.Final(pod), "Pod %q has lost its node, but is %s.", pod.Name, c.Final(pod).Status.Phase) {
				w.expectStatus(c, h.APIServer.TracksGeneration())
			}
		})
	},
})

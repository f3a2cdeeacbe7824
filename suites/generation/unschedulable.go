package generation

import (
	"context"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:           "generation.unschedulable",
	Claim:        "The scheduler's PodScheduled=False carries the generation of the pod that it could not place.",
	ControlPlane: true,
}, framework.Spec{
	Name: "too-big", Workers: 1, Unless: unlessTracked,
	Cause: failToSchedule,
	Judge: judgeUnschedulable,
})

const tooBig = "too-big"

// failToSchedule raises the pod's generation behind a scheduling gate, because
// the scheduler does not write again for a change of generation alone.
func failToSchedule(ctx context.Context, r *framework.Run) {
	n := r.Node()
	r.Create(ctx, workload.New(tooBig, workload.Requests(n.Share(200, v1.ResourceCPU))).ScheduledTo(n.Name).
		With(func(p *v1.Pod) { p.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: finalizer}} }))
	raise(ctx, r, tooBig, 3)
	r.Patch(ctx, tooBig, `{"spec": {"schedulingGates": null}}`)
	r.Await(ctx, until.Pods("Unschedulable", unschedulable, tooBig))
}

func unschedulable(s history.State) bool {
	return s.Condition(v1.PodScheduled).Reason == v1.PodReasonUnschedulable
}

func judgeUnschedulable(j *judge.Judge, h *history.History) {
	j.EachPod([]string{tooBig}, func(c *judge.Case, pod *history.Pod) {
		w, found := firstWrite(pod, unschedulable)
		if c.Expect(found, "no-condition", c.Final(pod), "Pod %q cannot fit, but was never marked Unschedulable.", pod.Name) {
			w.expectCondition(c, v1.PodScheduled, h.APIServer.TracksGeneration())
		}
	})
}

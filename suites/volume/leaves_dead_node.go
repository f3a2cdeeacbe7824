package volume

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/calls"
)

// collectorPeriod is how often the control plane looks for pods to delete by force.
const collectorPeriod = 20 * time.Second

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "volume.leaves-dead-node",
	Claim: "Once a dead node is marked out of service, its pods are deleted, and a pod on another node gets their volumes. Before that it does not.",
	Reach: guarantee.WholeNode, ControlPlane: true, Since: 2,
}, framework.Spec{
	Name: "out-of-service", Workers: 2, Takes: 45 * time.Second, Waits: collectorPeriod, Hazards: []guarantee.Hazard{guarantee.PowerCut, guarantee.Eviction}, Needs: history.Disposable,
	Cause: func(ctx context.Context, r *framework.Run) {
		dead, other := r.Nodes[0], r.Nodes[1]
		driver := dead.AddCSIDriver(ctx, "data")
		elsewhere := driver.AlsoOn(ctx, other)
		startWithVolumes(ctx, r, driver, workload.New("old").VolumeClaim("data").On(dead.Name))
		attach := func() map[string]string {
			return map[string]string{"attached": strconv.FormatBool(elsewhere.AttachNow(ctx) == nil)}
		}
		dead.During(ctx, node.Loss(), func() {
			r.Create(ctx, workload.New("new").VolumeClaim("data").On(other.Name))
			r.Await(ctx, until.That("the controller has refused the second node", func(h *history.History) bool {
				return slices.ContainsFunc(h.Events, func(e history.Event) bool { return e.Reason == "FailedAttachVolume" })
			}))
			r.Note(ctx, "in-service", attach())
			dead.TakeOutOfService(ctx)
			r.AwaitFor(ctx, collectorPeriod, until.Gone("old"))
			if other.NoteWhen(ctx, "out-of-service", attach, func(facts map[string]string) bool { return facts["attached"] == "true" }) {
				r.Await(ctx, until.Ready("new"))
			}
			r.Mark(ctx, calls.Waited)
		})
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"old"}, func(c *judge.Case, pod *history.Pod) {
			c.Fault()
			s := c.StateAt(pod, c.Mark(calls.Waited).At)
			c.Expect(s.Deleted, "pod-stays", s, "The node of pod %q is out of service, and the pod is still there.", pod.Name)
		})
		j.EachPod([]string{"new"}, func(c *judge.Case, pod *history.Pod) {
			c.Fault()
			early, s := c.Mark("in-service"), c.StateAt(pod, c.Mark(calls.Waited).At)
			c.Expect(early.Facts["attached"] == "false", "attached-twice", c.StateAt(pod, early.At), "Pod %q got a volume that another node still had.", pod.Name)
			c.Expect(s.Ready(), "volume-stays", s, "Pod %q did not get the volume of the node that is out of service.", pod.Name)
		})
	},
})

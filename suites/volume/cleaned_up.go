package volume

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/witness/protocol"
	"github.com/podproof/podproof/suites/internal/calls"
	"github.com/podproof/podproof/suites/internal/faults"
)

// Each of these pods has a claim of its own name.
var (
	abandoned, replaced = []string{"deleted", "force-deleted"}, []string{"force-replaced", "replaced"}
	leavers             = slices.Concat(abandoned, replaced)
)

// successor begins the name of the pod that gets the claim of a replaced one.
const successor = "after-"

// sharer has the claim of force-deleted, and goes with it.
const sharer = "sharer"

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "volume.cleaned-up",
	Claim: "The volumes of a pod that is deleted while the kubelet is down are unmounted, and the node stops reporting them in use. " +
		"A pod that takes its place finds their data.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "kubelet-kill", Workers: 1, Takes: 50 * time.Second, Needs: history.Drivers,
	Cause: func(ctx context.Context, r *framework.Run) { deleteWhileDown(ctx, r, node.KubeletKill()) },
	Judge: judgeCleanUp,
}, framework.Spec{
	Name: "power-cut", Workers: 1, Takes: 50 * time.Second, Hazards: faults.CutsPower, Needs: history.Drivers,
	Cause: func(ctx context.Context, r *framework.Run) { deleteWhileDown(ctx, r, node.PowerCut()) },
	Judge: judgeCleanUp,
}, otherKinds)

func deleteWhileDown(ctx context.Context, r *framework.Run, fault node.Fault) {
	n := r.Node()
	driver := n.AddCSIDriver(ctx, leavers...)
	var pods []*workload.Pod
	for _, name := range leavers {
		// The hook keeps a deleted pod running for as long as a restarted kubelet would need to take its volume away.
		pod := workload.New(name, workload.Hook(history.PreStop, 4*time.Second, workload.Pass)).VolumeClaim(name).On(n.Name).With(underSubPath)
		pods = append(pods, pod.Grace(30))
	}
	startWithVolumes(ctx, r, driver, append(pods, workload.New(sharer).VolumeClaim("force-deleted").On(n.Name))...)
	n.During(ctx, fault, func() {
		for _, name := range replaced {
			r.Create(ctx, workload.New(successor+name).VolumeClaim(name).On(n.Name).With(underSubPath))
		}
		r.Delete(ctx, "deleted")
		r.Delete(ctx, "replaced")
		r.DeleteWithGrace(ctx, "force-deleted", 0)
		r.DeleteWithGrace(ctx, "force-replaced", 0)
		r.DeleteWithGrace(ctx, sharer, 0)
	})
	driver.Start(ctx)
	r.Await(ctx, until.Ready(successor+replaced[0], successor+replaced[1]), looked(successor+replaced[0]), looked(successor+replaced[1]),
		until.Gone(leavers...), until.Called(protocol.Unstage, abandoned...),
		until.Node(n.Name, "has only the successors' volumes in use", func(s history.Node) bool { return slices.Equal(s.VolumesInUse, replaced) }))
	n.NoteWhenCleanedUp(ctx, calls.Waited, append([]string{sharer}, leavers...)...)
}

func looked(pod string) until.Condition {
	return until.Did(pod, workload.Main, history.Volume, 1, history.Moment{})
}

func judgeCleanUp(j *judge.Judge, h *history.History) {
	j.EachPod(leavers, func(c *judge.Case, pod *history.Pod) {
		fault, waited, final := c.Fault(), c.Mark(calls.Waited), c.Final(pod)
		c.Given(slices.Contains(c.Node(fault.Node, fault.Begin).VolumesInUse, pod.Name), "the node did not report volume %q in use before the fault", pod.Name)
		expectNothingLeft(c, pod)
		if slices.Contains(abandoned, pod.Name) && calls.ExpectUndone(c, h, pod) {
			c.Expect(!slices.Contains(c.Node(fault.Node, waited.At).VolumesInUse, pod.Name), "still-in-use", final, "The node still reports volume %q in use.", pod.Name)
		}
	})
	j.EachPod([]string{sharer}, expectNothingLeft)
	j.EachPod([]string{successor + replaced[0], successor + replaced[1]}, func(c *judge.Case, pod *history.Pod) {
		fault, waited := c.Fault(), c.Mark(calls.Waited)
		s := c.StateAt(pod, waited.At)
		calls.ExpectOrder(c, h, pod)
		c.Expect(s.Ready(), "not-mounted-again", s, "Pod %q did not get the volume of the pod that it replaces.", pod.Name)
		c.ExpectNone(pod.Journal.Did(history.Volume).Where(func(e history.Entry) bool { return !strings.HasPrefix(e.Detail, "kept:") }),
			"data-lost", "Pod %q did not find the data of the pod that it replaces", pod.Name)
		c.Expect(slices.Contains(c.Node(fault.Node, waited.At).VolumesInUse, s.Claims()[0]), "not-in-use", s, "The node does not report the volume of pod %q in use.", pod.Name)
	})
}

func expectNothingLeft(c *judge.Case, pod *history.Pod) {
	c.Fault()
	left := c.Mark(calls.Waited).Facts[pod.Name]
	c.Expect(left == "", "left-on-node", c.Final(pod), "Pod %q was deleted, and the node still has these of it: %s.", pod.Name, left)
}

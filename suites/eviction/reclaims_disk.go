package eviction

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "eviction.reclaims-disk",
	Claim: "When the runtime's disk is short of room, the node reports that. Before it evicts a pod, the kubelet removes the containers of finished pods, which keep their status. " +
		"It removes an image once no container uses it, and not before.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "images", Workers: 1, Takes: 40 * time.Second, Waits: 20 * time.Second, Needs: history.ScratchImages, Hazards: append(presses, guarantee.DataLoss),
	Cause: pressImages, Judge: judgeReclaim,
})

// The marks of the three looks at the node, and the pod whose container is dead.
const atFirst, inUse, unused, finished = "at-first", "in-use", "unused", "finished"

func pressImages(ctx context.Context, r *framework.Run) {
	n := r.Node()
	n.AddScratchDisks(ctx)
	r.Create(ctx, workload.New(finished, workload.Runs(0)).Once().On(n.Name))
	r.Start(ctx, workload.New(critical).Class("system-cluster-critical").On(n.Name), workload.New("ordinary").On(n.Name))
	r.Need(ctx, until.Terminal(finished))
	settings, crossing := n.PlanImagePressure(ctx)
	settings.Fields = []byte(`{"imageMinimumGCAge": "1s"}`)
	n.Configure(ctx, settings)
	look := func() map[string]string {
		return map[string]string{
			"container": strconv.FormatBool(slices.Contains(strings.Fields(n.Traces(ctx, finished)[finished]), "container")),
			"image":     strconv.FormatBool(n.HasWorkloadImage(ctx)),
		}
	}
	r.Note(ctx, atFirst, look())
	n.During(ctx, crossing, func() {
		// An eviction shows that the kubelet has removed all that it would.
		r.Await(ctx, until.Terminal("ordinary"), until.Node(n.Name, "under pressure", disk.reported))
		r.Note(ctx, inUse, look())
		r.Delete(ctx, critical)
		r.Need(ctx, until.Gone(critical))
		if !n.NoteWhen(ctx, unused, look, func(has map[string]string) bool { return has["image"] == "false" }) {
			r.Note(ctx, stillPressed, map[string]string{"crossed": n.Crossed(ctx)})
		}
	})
}

func judgeReclaim(j *judge.Judge, h *history.History) {
	pressed := func(name string, check func(*judge.Case, history.Mark)) {
		j.Case(name, func(c *judge.Case) {
			faults.Proven(c, h, fault.DiskPressure.Name)
			had := c.Mark(atFirst).Facts
			c.Given(had["container"] == "true" && had["image"] == "true", "before the pressure, the node had %v", had)
			check(c, c.Mark(name))
		})
	}
	pressed(inUse, func(c *judge.Case, found history.Mark) {
		pod := c.Pod(finished)
		c.Expect(found.Facts["container"] == "false", "container-kept", c.StateAt(pod, found.At), "The runtime's disk is short of room, and pod %q, which has finished, keeps its container.", pod.Name)
		c.Expect(found.Facts["image"] == "true", "used-image-removed", c.StateAt(c.Pod(critical), found.At), "The image of pod %q was removed while it ran.", critical)
		c.Expect(slices.ContainsFunc(h.Nodes, disk.reported), "pressure-unreported", judge.At(found.At), "The node never had the condition %s.", v1.NodeDiskPressure)
		c.Keeps(pod, lifecycle.EndedStaysEnded, lifecycle.TerminalIsFinal)
	})
	pressed(unused, func(c *judge.Case, found history.Mark) {
		last, kept := h.Mark(stillPressed)
		c.Given(!kept || last.Facts["crossed"] != "", "the pressure did not last")
		c.Expect(found.Facts["image"] == "false", "image-kept", judge.At(found.At), "The node keeps an image that no container uses, although %s.", last.Facts["crossed"])
	})
}

package staticpod

import (
	"context"
	"slices"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/stopping"
)

const returns, unmirrored, leaves = "returns", "unmirrored", "leaves"

// comesBack puts the same manifest back while its pod is still stopping, deletes the mirror of another, and removes a third that is slow to stop.
var comesBack = framework.Spec{
	Name: "comes-back", Workers: 1, Takes: 15 * time.Second, Needs: history.StaticPods,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		probed := workload.HTTPProbe(history.ReadinessProbe, workload.Pass)
		slow := workload.New(returns, probed, workload.Hook(history.PreStop, 3*time.Second, workload.Pass)).Grace(30)
		pod, mirror := n.AddStaticPod(ctx, slow), n.AddStaticPod(ctx, workload.New(unmirrored, probed))
		leaving := n.AddStaticPod(ctx, workload.New(leaves, workload.Hook(history.PreStop, 4*lifecycle.CatchUp, workload.Pass)).Grace(30))
		n.NeedOfKubelet(ctx, until.Ready(pod, mirror, leaving))
		n.RemoveStaticPod(ctx, leaves)
		n.RemoveStaticPod(ctx, returns)
		r.Delete(ctx, mirror)
		n.NeedOfKubelet(ctx, until.Did(pod, workload.Main, history.PreStop, 1, history.Moment{}))
		n.RestoreStaticPod(ctx, slow)
		// A kubelet looks at a mirror when it syncs the pod, which is otherwise once a minute.
		n.SetProbes(ctx, mirror, workload.Main, workload.Fail, history.ReadinessProbe)
		r.AwaitFor(ctx, nextSync, until.That(pod+": started and probed again", func(h *history.History) bool { return probedAgain(h.Pod(pod)) }),
			until.That(mirror+": mirrored anew", func(h *history.History) bool { return mirroredAnew(h.Pod(mirror)) }),
			until.Did(leaving, workload.Main, history.Exit, 1, history.Moment{}), until.Gone(leaving))
		r.Mark(ctx, returns)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.Case(returns, func(c *judge.Case) {
			pod := c.Pod(returns + "-" + h.Header.Nodes[0])
			runs := pod.Journal.Did(history.Start, history.Exit)
			if c.Expect(runs.Starts(workload.Main) == 2, "manifest-not-followed", c.StateAt(pod, c.Mark(returns).At),
				"The manifest of pod %q was removed and put back, and the pod has started %d times.", pod.Name, runs.Starts(workload.Main)) {
				c.Expect(runs[1].Deed == history.Exit, "versions-overlap", runs[1], "Pod %q started again while it still ran.", pod.Name)
				if last := c.StateAt(pod, c.Mark(returns).At); last.Spec.Containers[0].ReadinessProbe != nil {
					c.Expect(probedAgain(pod), "not-probed-again", last, "Pod %q has started again, and its readiness probe has not.", pod.Name)
				}
			}
		})
		if pod := h.Pod(leaves + "-" + h.Header.Nodes[0]); len(pod.States) > 0 { // Older histories lack it.
			j.Case(leaves, func(c *judge.Case) { expectMirrorOutlasts(c, pod) })
		}
		j.Case(unmirrored, func(c *judge.Case) {
			pod := c.Pod(unmirrored + "-" + h.Header.Nodes[0])
			c.ExpectNone(pod.Journal.Did(history.Term), "stopped-with-mirror", "Only the mirror of pod %q was deleted", pod.Name)
			c.Expect(mirroredAnew(pod), "no-new-mirror", c.StateAt(pod, c.Mark(returns).At), "The mirror of pod %q was deleted, and no new one shows it running.", pod.Name)
		})
	},
}

func expectMirrorOutlasts(c *judge.Case, pod *history.Pod) {
	exits, last := pod.Journal.Did(history.Exit), c.StateAt(pod, c.Mark(returns).At)
	if stopping.ExpectHookFirst(c, pod); c.Expect(last.Deleted, "mirror-stays", last, "The manifest of pod %q was removed, and its mirror is still there.", pod.Name) && len(exits) > 0 {
		c.Expect(exits[0].At.Time.Sub(last.At.Time) < lifecycle.CatchUp, "mirror-gone-early", last, "The mirror of pod %q went while the pod was still stopping.", pod.Name)
	}
}

func probedAgain(pod *history.Pod) bool {
	return slices.ContainsFunc(pod.Journal.Did(history.ReadinessProbe), func(e history.Entry) bool { return e.Run > 1 })
}

func mirroredAnew(pod *history.Pod) bool {
	last, _ := pod.States.Last()
	return last.UID != pod.States[0].UID && last.Container(workload.Main).State.Running != nil
}

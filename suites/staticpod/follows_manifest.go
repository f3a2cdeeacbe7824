package staticpod

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

// added is the container that only the second version of a manifest has.
const added = "added"

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "staticpod.follows-manifest",
	Claim: "A manifest that is added, changed or removed while the kubelet or the runtime is down takes effect once, and its mirror pod follows. " +
		"Under a running kubelet, two versions never overlap.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "restarts", Workers: 1, Takes: 40 * time.Second, Needs: history.StaticPods,
	Cause: editManifests,
	Judge: func(j *judge.Judge, _ *history.History) {
		j.Case("new", func(c *judge.Case) {
			pod := c.StaticPod("new")
			expectRuns(c, pod, 1, 0)
			expectMirror(c, pod, 1)
		})
		for _, name := range []string{"removed", "runtime-down"} {
			j.Case(name, func(c *judge.Case) {
				pod := c.StaticPod(name)
				expectRuns(c, pod, 1, 1)
				s := c.StateAt(pod, c.Mark("settled").At)
				c.Expect(s.Deleted, "mirror-stays", s, "The manifest of pod %q was removed, and its mirror is still there.", pod.Name)
			})
		}
		for _, name := range []string{"changed", "changed-live"} {
			j.Case(name, func(c *judge.Case) {
				pod := c.StaticPod(name)
				if runs := expectRuns(c, pod, 2, 1); name == "changed-live" && len(runs) == 3 {
					c.Expect(runs[1].Deed == history.Exit, "versions-overlap", runs[1], "The new version of pod %q started while the old one ran.", pod.Name)
				}
				expectMirror(c, pod, 2)
			})
		}
	},
})

// expectRuns returns the starts and exits of the main container of each version.
func expectRuns(c *judge.Case, pod *history.Pod, starts, exits int) history.Journal {
	settled := c.Mark("settled").At
	runs := pod.Journal.Before(settled).Of(workload.Main).Did(history.Start, history.Exit)
	started, exited := len(runs.Did(history.Start)), len(runs.Did(history.Exit))
	c.Expect(started == starts && exited == exits, "manifest-not-followed", c.StateAt(pod, settled),
		"Pod %q has started %d times and stopped %d times; its manifests call for %d and %d.", pod.Name, started, exited, starts, exits)
	return runs
}

func expectMirror(c *judge.Case, pod *history.Pod, containers int) {
	s := c.StateAt(pod, c.Mark("settled").At)
	c.Expect(mirrors(containers)(s), "mirror-differs", s, "The mirror of pod %q does not show its latest manifest running.", pod.Name)
}

func mirrors(containers int) func(history.State) bool {
	return func(s history.State) bool { return !s.Deleted && s.Ready() && len(s.Spec.Containers) == containers }
}

func editManifests(ctx context.Context, r *framework.Run) {
	n := r.Node()
	// The hook keeps the old version running for long enough that an overlap would show.
	slow := workload.New("changed-live", workload.Hook(history.PreStop, 3*time.Second, workload.Pass)).With(func(p *v1.Pod) { p.Spec.TerminationGracePeriodSeconds = new(int64(30)) })
	live, changed, removed := n.AddStaticPod(ctx, slow), n.AddStaticPod(ctx, workload.New("changed")), n.AddStaticPod(ctx, workload.New("removed"))
	stranded := n.AddStaticPod(ctx, workload.New("runtime-down"))
	r.Need(ctx, until.Ready(live, changed, removed, stranded))
	stopped := func(pod string) until.Condition {
		return until.Did(pod, workload.Main, history.Exit, 1, history.Moment{})
	}
	replaced := func(pod string) until.Condition {
		return until.All(stopped(pod), until.Did(pod, workload.Main, history.Start, 2, history.Moment{}), until.Pods("mirrored anew", mirrors(2), pod))
	}

	n.ChangeStaticPod(ctx, workload.New("changed-live").Container(added))
	r.Await(ctx, replaced(live))
	n.During(ctx, node.RuntimeRestart(), func() { n.RemoveStaticPod(ctx, "runtime-down") })
	r.Await(ctx, stopped(stranded), until.Gone(stranded))
	var fresh string
	n.During(ctx, node.KubeletRestart(), func() {
		n.ChangeStaticPod(ctx, workload.New("changed").Container(added))
		n.RemoveStaticPod(ctx, "removed")
		fresh = n.AddStaticPod(ctx, workload.New("new"))
	})
	r.Await(ctx, until.Ready(fresh), replaced(changed), stopped(removed), until.Gone(removed))
	n.Flush(ctx)
	r.Mark(ctx, "settled")
}

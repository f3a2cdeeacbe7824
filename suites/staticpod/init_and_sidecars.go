// Package staticpod checks pods that a kubelet reads from files, which have only a mirror in the API.
package staticpod

import (
	"context"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "staticpod.init-and-sidecars",
	Claim: "A static pod's init container does not run again on a restart, even if the runtime's record of it was removed, and its sidecar runs on. " +
		"A sidecar that has ended starts again, also with no record. After a power cut they start in order.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 30 * time.Second, Hazards: faults.CutsPower, Needs: history.StaticPods,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		mirror := n.AddStaticPod(ctx, workload.New("static").Init("init").Sidecar("sidecar"))
		bereft := n.AddStaticPod(ctx, workload.New("lost-sidecar").Sidecar("sidecar"))
		n.NeedOfKubelet(ctx, until.Ready(mirror, bereft))
		n.During(ctx, node.KubeletRestart(), func() {
			n.RemoveContainer(ctx, mirror, "init")
			n.Exit(ctx, bereft, "sidecar", 0)
			n.RemoveContainer(ctx, bereft, "sidecar")
		})
		r.Await(ctx, until.Did(bereft, "sidecar", history.Start, 2, history.Moment{}))
		r.Mark(ctx, "replaced")
		faults.Through(ctx, r, []string{mirror}, func(node.Fault) bool { return r.Await(ctx, until.Ready(mirror)) })
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.Case("restarts", func(c *judge.Case) {
			pod := c.StaticPod("static")
			if c.Obeys(pod, lifecycle.InitRunsOnce, lifecycle.NoUnexplained, lifecycle.ContainersKept, lifecycle.Phase, lifecycle.Conditions) {
				faults.Proven(c, h, node.RuntimeRestart().Name)
			}
		})
		j.Case("lost-sidecar", func(c *judge.Case) {
			pod, by := c.StaticPod("lost-sidecar"), c.Mark("replaced").At
			c.Keeps(pod, lifecycle.NoUnexplained)
			c.Expect(pod.Journal.Before(by).Starts("sidecar") == 2, "sidecar-not-restarted", c.StateAt(pod, by), "The sidecar of pod %q has ended, and was not started once more.", pod.Name)
		})
		j.Case("power-cut", func(c *judge.Case) {
			pod, cut := c.StaticPod("static"), faults.Proven(c, h, node.PowerCut().Name)
			if c.Obeys(pod, lifecycle.InitOrder, lifecycle.RestartPolicy) {
				c.Given(len(pod.Journal.After(cut.Begin).Did(history.Start)) == 3, "its three containers had not each started once more by the end")
			}
		})
	},
})

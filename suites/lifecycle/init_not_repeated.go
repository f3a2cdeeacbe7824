package lifecycle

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
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "lifecycle.init-not-repeated",
	Claim: "Once a later container exists in the sandbox, finished init containers do not run again on a kubelet restart, even if the runtime's record of them was removed.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "records-removed", Workers: 1, Takes: 15 * time.Second,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		pods := r.Start(ctx,
			workload.New("running").Init("init").On(n.Name),
			workload.New("exited").Init("init").On(n.Name),
			workload.New("exits-later").Init("init").Sidecar("sidecar", workload.Probe(history.StartupProbe, workload.Pass)).On(n.Name))
		halfway := r.Create(ctx, initializing("initializing").On(n.Name), initializing("initializing-removed").On(n.Name))
		r.Need(ctx, until.Running(halfway[0], "last", 0), until.Running(halfway[1], "last", 0))
		n.During(ctx, node.KubeletRestart(), func() {
			n.RemoveContainer(ctx, "initializing-removed", "init")
			n.Exit(ctx, "exited", workload.Main, 1)
			for _, pod := range pods {
				n.RemoveContainer(ctx, pod, "init")
			}
			r.Mark(ctx, "removed")
		})
		n.Flush(ctx)
		n.Exit(ctx, "exits-later", workload.Main, 1)
		for _, pod := range halfway {
			n.Exit(ctx, pod, "last", 0)
		}
		r.Await(ctx, until.Ready(halfway...), until.Running("exited", workload.Main, 1), until.Running("exits-later", workload.Main, 1), until.Ready(pods...))
		n.Settle(ctx)
		// A second run is waited out even where it is a known bug, or the spec would hold there.
		r.AwaitDue(ctx, func(p lifecycle.Pending) bool {
			return p.Rule == lifecycle.InitRunsOnce || !p.KnownBug && p.Since.Before(time.Now())
		})
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"running", "exited", "exits-later", "initializing", "initializing-removed"}, func(c *judge.Case, pod *history.Pod) {
			c.Fault()
			c.Mark("removed")
			if c.Obeys(pod, lifecycle.InitRunsOnce, lifecycle.RestartPolicy, lifecycle.Phase, lifecycle.Conditions) {
				c.Given(c.Final(pod).Ready(), "pod %q was not Ready by the end", pod.Name)
			}
		})
	},
})

func initializing(name string) *workload.Pod {
	return workload.New(name).Init("init").Init("last", workload.Runs(workload.Waits))
}

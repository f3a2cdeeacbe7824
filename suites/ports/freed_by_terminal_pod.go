package ports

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

// endings are how a holder's one run goes. The last never ends, which shows
// that the port would be refused if it were still held.
var endings = []struct {
	name     string
	exitCode int
	phase    v1.PodPhase
}{{"succeeded", 0, v1.PodSucceeded}, {"failed", 1, v1.PodFailed}, {"running", workload.Waits, v1.PodRunning}}

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "ports.freed-by-terminal-pod",
	Claim: "A Succeeded or Failed pod holds no host port, before a kubelet restart or after it.",
	Reach: guarantee.WholeNode,
}, framework.Spec{
	Name: "successors", Workers: 1, Takes: 15 * time.Second,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		var successors []*workload.Pod
		for i, e := range endings {
			port := workload.HostPort(int32(8000 + i))
			r.Create(ctx, workload.New(e.name, port, workload.Runs(e.exitCode)).On(n.Name).Once())
			successors = append(successors, workload.New("after-"+e.name, port).On(n.Name))
		}
		r.Need(ctx, until.Terminal("succeeded", "failed"), until.Ready("running"))
		// A restarted kubelet then meets each holder before its successor.
		r.NextSecond(ctx)
		r.Await(ctx, until.Decided(r.Create(ctx, successors...)...))
		n.Inject(ctx, node.KubeletRestart())
		n.Settle(ctx)
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		for _, e := range endings {
			j.Case(e.name, func(c *judge.Case) {
				k := challenge(c, e.name, "after-"+e.name)
				c.Given(k.Holders[0].Status.Phase == e.phase, "pod %q was %s", e.name, k.Holders[0].Status.Phase)
				k.Judge(c)
			})
		}
	},
})

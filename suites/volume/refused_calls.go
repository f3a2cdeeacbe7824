package volume

import (
	"context"
	"slices"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/witness/protocol"
	"github.com/podproof/podproof/suites/internal/calls"
)

// Each of these pods has a claim of its own name. The second is deleted before its volume has been published.
const retried, givenUp = "retried", "given-up"

// statusPeriod is how often a kubelet looks for changes to its node's status.
const statusPeriod = 10 * time.Second

// refusedCalls has the driver fail each kind of call until the kubelet has made it.
var refusedCalls = framework.Spec{
	Name: "refused", Workers: 1, Takes: 40 * time.Second, Waits: 2 * statusPeriod, Needs: history.Drivers,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		driver := n.AddCSIDriver(ctx, retried, givenUp)
		driver.Refuse(ctx, protocol.Stage)
		pods := r.Create(ctx, workload.New(retried).VolumeClaim(retried).On(n.Name), workload.New(givenUp).VolumeClaim(givenUp).On(n.Name))
		driver.Attach(ctx)
		awaitRefusal := func(method string, pods ...string) {
			n.NeedOfKubelet(ctx, until.Refused(method, pods...))
		}
		awaitRefusal(protocol.Stage, pods...)
		driver.Refuse(ctx, protocol.Publish, protocol.Unstage)
		awaitRefusal(protocol.Publish, pods...)
		r.Delete(ctx, givenUp)
		n.NeedOfKubelet(ctx, until.Gone(givenUp))
		driver.Refuse(ctx, protocol.Unpublish, protocol.Unstage)
		n.NeedOfKubelet(ctx, until.Ready(retried))
		r.Delete(ctx, retried)
		awaitRefusal(protocol.Unpublish, retried)
		n.Flush(ctx)
		r.Mark(ctx, protocol.Unpublish)
		driver.Refuse(ctx, protocol.Unstage)
		n.NeedOfKubelet(ctx, until.Gone(retried))
		gone := r.Mark(ctx, "gone")
		r.Need(ctx, until.That("the node has had time to report", func(*history.History) bool { return time.Since(gone.Time) > statusPeriod+time.Second }))
		r.Mark(ctx, protocol.Unstage)
		driver.Refuse(ctx)
		r.AwaitFor(ctx, 2*time.Minute, until.Called(protocol.Unstage, pods...)) // That is its longest back-off.
		r.Mark(ctx, calls.Waited)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{retried, givenUp}, func(c *judge.Case, pod *history.Pod) {
			calls.ExpectUndone(c, h, pod)
			staged, final := c.Mark(protocol.Unstage).At, c.Final(pod)
			c.Expect(slices.Contains(c.Node(final.Spec.NodeName, staged).VolumesInUse, pod.Name), "not-in-use", judge.At(staged),
				"Volume %q is still staged, and the node does not report it in use.", pod.Name)
			if s := c.StateAt(pod, c.Mark(protocol.Unpublish).At); pod.Name == retried {
				c.Expect(!s.Deleted, "gone-while-published", s, "Pod %q has gone, and its volume is still published.", pod.Name)
			}
		})
	},
}

package volume

import (
	"context"
	"slices"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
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
		letGoInTurn(ctx, r, driver, retried, givenUp)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{retried, givenUp}, func(c *judge.Case, pod *history.Pod) {
			calls.ExpectUndone(c, h, pod)
			expectInUseWhileStaged(c, h, pod.Name)
			if s := c.StateAt(pod, c.Mark(protocol.Unpublish).At); pod.Name == retried {
				c.Expect(!s.Deleted, "gone-while-published", s, "Pod %q has gone, and its volume is still published.", pod.Name)
			}
		})
	},
}

// denied has two claims that cannot be set up again. orphan has a claim of its own name, and is deleted by force.
const (
	denied, orphan             = "denied", "orphan"
	unstageable, unpublishable = "unstageable", "unpublishable"
)

// firstRefused has the method that the restarted kubelet must try in vain for each claim.
var firstRefused = map[string]string{unstageable: protocol.Stage, unpublishable: protocol.Publish, orphan: protocol.Unstage}

// refusedAfterRestart fails the calls by which a restarted kubelet takes up, or lets go of, the volumes that it has found.
var refusedAfterRestart = framework.Spec{
	Name: "refused-after-restart", Workers: 1, Takes: 30 * time.Second, Waits: 2 * statusPeriod, Needs: history.Drivers,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		driver := n.AddCSIDriver(ctx, unstageable, unpublishable, orphan)
		startWithVolumes(ctx, r, driver, workload.New(denied).VolumeClaim(unstageable).VolumeClaim(unpublishable).On(n.Name), workload.New(orphan).VolumeClaim(orphan).On(n.Name))
		n.During(ctx, node.KubeletKill(), func() {
			driver.MakeFinal(ctx, unstageable, unpublishable)
			driver.Refuse(ctx, protocol.About(protocol.Stage, unstageable), protocol.About(protocol.Publish, unpublishable), protocol.Unstage)
			r.DeleteWithGrace(ctx, orphan, 0)
		})
		r.Await(ctx, refusedOnce(unstageable), refusedOnce(unpublishable), refusedOnce(orphan))
		r.Delete(ctx, denied)
		r.Await(ctx, until.Gone(denied))
		letGoInTurn(ctx, r, driver, orphan, unstageable, unpublishable)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{denied, orphan}, func(c *judge.Case, pod *history.Pod) {
			c.Fault()
			if calls.ExpectUndone(c, h, pod) {
				for _, claim := range c.Final(pod).Claims() {
					c.Given(refusedOnce(claim).Met(h), "no call about volume %q was refused", claim)
					expectInUseWhileStaged(c, h, claim)
				}
			}
		})
	},
}

func refusedOnce(claim string) until.Condition {
	return until.That(claim+": a call has been refused", func(h *history.History) bool {
		return slices.ContainsFunc(h.Calls, func(c history.Call) bool {
			return c.Object == claim && c.Method == firstRefused[claim] && c.Error != ""
		})
	})
}

// letGoInTurn lets the volumes of pods that have gone be unstaged. The last has to wait until the node has reported
// the others free, so that there is a report from while it was staged. Each gets a mark of its name before its turn.
func letGoInTurn(ctx context.Context, r *framework.Run, driver *framework.CSIDriver, last string, first ...string) {
	const longestBackOff = 2 * time.Minute
	for _, claim := range first {
		r.Mark(ctx, claim)
	}
	driver.Refuse(ctx, protocol.About(protocol.Unstage, last))
	r.AwaitFor(ctx, longestBackOff, until.Node(r.Node().Name, "reports the first volumes free", func(s history.Node) bool {
		return !slices.ContainsFunc(first, func(claim string) bool { return slices.Contains(s.VolumesInUse, claim) })
	}))
	r.Mark(ctx, last)
	driver.Refuse(ctx)
	r.AwaitFor(ctx, longestBackOff, until.Called(protocol.Unstage, append(first, last)...))
	r.Mark(ctx, calls.Waited)
}

// expectInUseWhileStaged takes a claim of letGoInTurn's.
func expectInUseWhileStaged(c *judge.Case, h *history.History, claim string) {
	staged := c.Mark(claim).At
	c.Expect(slices.Contains(c.Node(h.Header.Nodes[0], staged).VolumesInUse, claim), "not-in-use", judge.At(staged), "Volume %q is still staged, and the node does not report it in use.", claim)
}

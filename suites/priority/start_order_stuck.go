package priority

import (
	"context"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/harness/startorder"
	"github.com/podproof/podproof/suites/internal/contest"
)

// stuck names pods of two tiers whose init containers never end after the
// power cut. Each holds up the pods below it once, so the wait lasts long
// enough for a busy node to come back and take in a new pod meanwhile.
var stuck = []string{"stuck-middle", "stuck-high"}

const stuckWait = 2 * startorder.Patience

// stuckPod shows the strict gate's bound.
var stuckPod = framework.Spec{
	Name: "strict-with-stuck-pod", Workers: 1, Gates: contest.StrictOn, Takes: 45 * time.Second, Waits: stuckWait, Hazards: []guarantee.Hazard{guarantee.PowerCut},
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		high, endless := r.PriorityClass(ctx, 1000), workload.Runs(0, workload.Waits)
		r.Start(ctx,
			workload.New("below").On(n.Name).Class(r.PriorityClass(ctx, 1)),
			workload.New(stuck[0]).Init("endless", endless).On(n.Name).Class(r.PriorityClass(ctx, 500)),
			workload.New(stuck[1]).Init("endless", endless).On(n.Name).Class(high))
		before := r.Mark(ctx, "ready")
		cutPower(ctx, r)
		r.Need(ctx, until.Did(stuck[1], "endless", history.Start, 1, before))
		// Only a sync loop that is not blocked can take in a new pod.
		r.Create(ctx, workload.New("peer").On(n.Name).Class(high))
		r.AwaitFor(ctx, stuckWait, until.Ready("peer"), until.Running("below", workload.Main, 1), until.Did(stuck[0], "endless", history.Start, 1, before))
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.Case("bounded-wait", judgeBoundedWait)
		j.Case("sync-loop-stays-free", judgeSyncLoop)
	},
}

func judgeBoundedWait(c *judge.Case) {
	for _, name := range stuck {
		c.Given(c.Pod(name).Journal.After(c.Fault().Begin).Starts(workload.Main) == 0, "pod %q was not stuck", name)
	}
	for _, below := range startsAfterCut(c, []string{"below"}) {
		waited := below.At.Time.Sub(c.Mark(powerOff).At.Time)
		if c.Expect(waited >= stuckWait, "did-not-wait", below,
			"Pod \"below\" started %s after the power cut; it should wait %s for the two pods above it.", waited, stuckWait) {
			c.Given(below.At.Time.Sub(c.Fault().End.Time) > stuckWait*2/3, "the power cut was too slow to show whether the pod waited")
		}
	}
}

// judgeSyncLoop goes by the first moment at which the wait can be over: a
// blocked kubelet reports no new pod before it, however fast the node is.
func judgeSyncLoop(c *judge.Case) {
	starts := startsAfterCut(c, []string{"below", "peer"})
	c.Given(len(starts) == 2, "a pod never started")
	peer, over := c.Pod("peer"), c.Mark(powerOff).At.Time.Add(stuckWait)
	taken, reported := peer.States.First(func(s history.State) bool { return s.Status.StartTime != nil })
	c.Given(reported, "the kubelet never reported pod \"peer\"")
	free := taken.At.Time.Before(over) && starts[0].Pod == peer.Name
	c.Given(free || over.Sub(peer.States[0].At.Time) > startorder.Patience, "pod \"peer\" was created too late in the wait to tell a slow kubelet from a blocked one")
	c.Expect(free, "blocked", taken, "Pod \"peer\" arrived during the wait, with nothing above it, yet it was held up until the wait ended.")
}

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
	"github.com/podproof/podproof/internal/startorder"
	"github.com/podproof/podproof/suites/internal/contest"
)

// stuckPod shows the strict gate's bound. After the power cut, the init
// container of the highest pod never ends.
var stuckPod = framework.Spec{
	Name: "strict-with-stuck-pod", Workers: 1, Gates: contest.StrictOn, Takes: 35 * time.Second, Hazards: []guarantee.Hazard{guarantee.PowerCut},
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		high, low := r.PriorityClass(ctx, 1000), r.PriorityClass(ctx, 1)
		r.Start(ctx,
			workload.New("below").On(n.Name).Class(low),
			workload.New("stuck").Init("endless", workload.Runs(0, workload.Waits)).On(n.Name).Class(high))
		before := r.Mark(ctx, "ready")
		cutPower(ctx, r)
		r.Need(ctx, until.Did("stuck", "endless", history.Start, 1, before))
		// Only a sync loop that is not blocked can take in a new pod.
		r.Create(ctx, workload.New("peer").On(n.Name).Class(high))
		r.AwaitFor(ctx, startorder.Patience, until.Ready("peer"), until.Running("below", workload.Main, 1))
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.Case("bounded-wait", func(c *judge.Case) {
			stuck := c.Pod("stuck").Journal.After(c.Fault().Begin)
			c.Given(stuck.Starts("endless") == 1 && stuck.Starts(workload.Main) == 0, "pod \"stuck\" was not stuck")
			for _, below := range startsAfterCut(c, []string{"below"}) {
				waited := below.At.Time.Sub(c.Mark(dark).At.Time)
				if c.Expect(waited >= startorder.Patience, "did-not-wait", below,
					"Pod \"below\" started %s after the power cut; it should wait %s for the pod above it.", waited, startorder.Patience) {
					c.Given(below.At.Time.Sub(c.Fault().End.Time) > startorder.Patience*2/3, "the power cut was too slow to show whether the pod waited")
				}
			}
		})
		j.Case("sync-loop-stays-free", func(c *judge.Case) {
			starts := startsAfterCut(c, []string{"below", "peer"})
			c.Given(len(starts) == 2, "a pod never started")
			peer := c.Pod("peer")
			taken, _ := peer.States.First(func(s history.State) bool { return s.Status.StartTime != nil })
			// Which of two pods starts first is a race once the wait is over, so
			// this goes by when the kubelet first reported the new one.
			created := peer.States[0].At.Time
			left := c.Pod("below").Journal.Did(history.Start).After(c.Fault().Begin)[0].At.Time.Sub(created)
			c.Given(left > startorder.Patience/2, "pod \"peer\" was created too late in the wait")
			c.Given(taken.Pod != nil, "the kubelet never reported pod \"peer\"")
			c.Expect(starts[0].Pod == "peer" && taken.At.Time.Sub(created) < left*2/3, "blocked", taken,
				"Pod \"peer\" arrived during the wait, with nothing above it, yet the kubelet took it in only as the wait ended.")
		})
	},
}

package device

import (
	"context"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/witness/protocol"
	"github.com/podproof/podproof/suites/internal/calls"
)

// sharedFirst is the spec of device.claims for a pod whose first claim has already been prepared for another.
var sharedFirst = framework.Spec{
	Name: "shared-first", Workers: 1, Takes: 10 * time.Second, Needs: history.Drivers, Unless: unlessDRA,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		n.AddDRADriver(ctx, "shared", "own")
		r.Need(ctx, until.Ready(r.CreateWithClaims(ctx, workload.New("first").ResourceClaim("shared").On(n.Name))...))
		r.CreateWithClaims(ctx, workload.New("second").ResourceClaim("shared").ResourceClaim("own").On(n.Name))
		r.Await(ctx, until.Any(until.Ready("second"), until.Pods("refused", cannotBeCreated, "second")))
		r.Mark(ctx, calls.Waited)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{"second"}, func(c *judge.Case, pod *history.Pod) {
			calls.ExpectOrder(c, h, pod)
			s := c.StateAt(pod, c.Mark(calls.Waited).At)
			if c.Expect(!cannotBeCreated(s) || until.Called(protocol.Prepare, "own").Met(h), "later-claim-skipped", s, "The kubelet tried to start pod %q without preparing its second claim.", pod.Name) {
				c.Expect(s.Ready(), "never-prepared", s, "Pod %q did not start, although the driver would have prepared its claims.", pod.Name)
			}
		})
	},
}

func cannotBeCreated(s history.State) bool {
	waiting := s.Container(workload.Main).State.Waiting
	return waiting != nil && waiting.Reason == "CreateContainerConfigError"
}

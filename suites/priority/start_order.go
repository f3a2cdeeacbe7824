package priority

import (
	"context"
	"slices"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/harness/startorder"
	"github.com/podproof/podproof/reference/podsort"
	"github.com/podproof/podproof/suites/internal/contest"
)

// tiers are the priorities of pods in the order they are created. They follow
// neither age nor name.
var tiers = []int32{300, 900, -100, 500, 100, 700, 0, 800, 200, 400}

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "priority.start-order",
	Claim: "With PodStartingOrderByPriorityStrict on, containers start in priority order after a power cut. " +
		"A pod that never starts delays lower priorities for a bounded time, and delays nothing else.",
	Reach: guarantee.KubeletConfig,
},
	// The first two only measure, for comparison. With its gates off the candidate is the
	// stock kubelet. They name the strict gate so as to run only where it can be compared.
	startOrder("stock", map[string]bool{startorder.StrictGate: false}, onlyMeasure),
	startOrder("gate", map[string]bool{startorder.Gate: true, startorder.StrictGate: false}, onlyMeasure),
	startOrder("strict", contest.StrictOn, expectPriorityOrder),
	stuckPod)

// start is a container's first start after the power cut.
type start struct {
	history.Entry
	priority int32
}

func startOrder(name string, gates map[string]bool, expect func(*judge.Case, []start)) framework.Spec {
	names := podNames(tiers)
	return framework.Spec{
		Name: name, Workers: 1, Gates: gates, Takes: 30 * time.Second, Hazards: []guarantee.Hazard{guarantee.PowerCut},
		Cause: func(ctx context.Context, r *framework.Run) {
			r.Start(ctx, prioritised(ctx, r, tiers)...)
			cutPower(ctx, r)
			var restarted []until.Condition
			for _, name := range names {
				restarted = append(restarted, until.Running(name, workload.Main, 1))
			}
			r.Await(ctx, restarted...)
		},
		Judge: func(j *judge.Judge, _ *history.History) {
			j.Case("ten-pods", func(c *judge.Case) {
				starts := startsAfterCut(c, names)
				var earliness, priorities []float64
				for i, s := range starts {
					earliness, priorities = append(earliness, float64(-i)), append(priorities, float64(s.priority))
				}
				if tau, ok := podsort.KendallTau(priorities, earliness); ok {
					c.Measure("Kendall's tau of start order with priority", tau)
				}
				expect(c, starts)
			})
		},
	}
}

// powerOff marks the last moment at which the node is known to be without power. No wait of the gate's begins before it.
const powerOff = "dark"

func cutPower(ctx context.Context, r *framework.Run) {
	r.Node().During(ctx, node.PowerCut(), func() { r.Mark(ctx, powerOff) })
}

// startsAfterCut expects each pod to start again, and returns the starts in order.
func startsAfterCut(c *judge.Case, names []string) []start {
	var starts []start
	for _, name := range names {
		pod := c.Pod(name)
		again := pod.Journal.Of(workload.Main).Did(history.Start).After(c.Fault().Begin)
		if c.Expect(len(again) > 0, "never-started", c.Final(pod), "Pod %q did not start again after the power cut.", name) {
			starts = append(starts, start{again[0], podsort.Priority(c.Final(pod).Pod)})
		}
	}
	slices.SortFunc(starts, func(a, b start) int { return a.At.Seq - b.At.Seq })
	return starts
}

func onlyMeasure(c *judge.Case, _ []start) {
	c.NotApplicable("without the strict gate, the order is measured and not judged")
}

// expectPriorityOrder allows for the gate's patience: it lets a pod pass one
// above it that has been slow for long enough, and each such pod takes that long again.
func expectPriorityOrder(c *judge.Case, starts []start) {
	// turn is a moment before which the turn of no pod still to start had come.
	turn, excused := c.Mark(powerOff).At.Time, ""
	prompt := true
	for i, s := range starts {
		passed := slices.DeleteFunc(slices.Clone(starts[i:]), func(later start) bool { return later.priority <= s.priority })
		waited := s.At.Time.Sub(turn)
		if c.Expect(waited >= time.Duration(len(passed))*startorder.Patience, "out-of-order", s,
			"Pod %q of priority %d started before %d pods of higher priority, which had had only %s to start.", s.Pod, s.priority, len(passed), waited) && len(passed) > 0 {
			excused = passed[0].Pod
		}
		if prompt = prompt && len(passed) == 0 && waited < startorder.Patience; prompt {
			turn = s.At.Time
		}
	}
	c.Given(excused == "", "pod %q may have taken longer to start than the gate waits", excused)
}

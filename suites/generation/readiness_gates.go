package generation

import (
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/faults"
)

// gate stands between two that are always true.
const openBefore, gate, openAfter v1.PodConditionType = "podproof.io/before", "podproof.io/gate", "podproof.io/after"

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "generation.readiness-gates",
	Claim: "A pod with readiness gates is Ready only while each is true, through faults. " +
		"Ready=False with ReadinessGatesNotReady carries the generation, and the kubelet leaves the gate's condition alone.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 40 * time.Second, Hazards: faults.CutsPower, Unless: unlessTracked,
	Cause: flipGates,
	Judge: func(j *judge.Judge, h *history.History) {
		for turn, fault := range faults.All() {
			j.Case(fault.Name, func(c *judge.Case) {
				faults.Proven(c, h, fault.Name)
				for _, g := range gatesAt(turn) {
					g.judge(c, fault.Name)
				}
			})
		}
	},
})

// gated is a pod, and the status of its gate. With none, the condition is not there.
type gated struct {
	pod    string
	status v1.ConditionStatus
}

// gatesAt returns the gates as they are to be after a fault. Turn -1 is the start.
func gatesAt(turn int) []gated {
	flipped := []v1.ConditionStatus{v1.ConditionFalse, v1.ConditionTrue, v1.ConditionUnknown, v1.ConditionTrue, v1.ConditionFalse}[turn+1]
	return []gated{{"flipped", flipped}, {"open", v1.ConditionTrue}, {"unset", ""}}
}

func flipGates(ctx context.Context, r *framework.Run) {
	n := r.Node()
	for _, g := range gatesAt(-1) {
		r.Create(ctx, workload.New(g.pod).On(n.Name).With(func(p *v1.Pod) {
			p.Spec.ReadinessGates = []v1.PodReadinessGate{{ConditionType: openBefore}, {ConditionType: gate}, {ConditionType: openAfter}}
		}))
	}
	for _, g := range gatesAt(-1) {
		r.Need(ctx, until.Running(g.pod, workload.Main, 0))
		raise(ctx, r, g.pod, 3)
		r.Patch(ctx, g.pod, fmt.Sprintf(`{"status": {"conditions": [{"type": %q, "status": "True"}, {"type": %q, "status": "True"}]}}`, openBefore, openAfter), "status")
		g.set(ctx, r)
	}
	awaitGates(ctx, r, gatesAt(-1), 0)
	for turn, fault := range faults.All() {
		flip, restarts := func() { gatesAt(turn)[0].set(ctx, r) }, 0
		if fault.Hazard == guarantee.PowerCut { // A real one cannot be held.
			n.Inject(ctx, fault)
			flip()
			restarts++
		} else {
			n.During(ctx, fault, flip)
		}
		awaitGates(ctx, r, gatesAt(turn), restarts)
		n.Settle(ctx)
		r.Mark(ctx, fault.Name)
	}
}

func (g gated) set(ctx context.Context, r *framework.Run) {
	if g.status != "" {
		r.Patch(ctx, g.pod, fmt.Sprintf(`{"status": {"conditions": [{"type": %q, "status": %q}]}}`, gate, g.status), "status")
	}
}

func (g gated) followedIn(s history.State) bool {
	return has(v1.ContainersReady)(s) && s.Ready() == (g.status == v1.ConditionTrue)
}

func awaitGates(ctx context.Context, r *framework.Run, gates []gated, restarts int) {
	var all []until.Condition
	for _, g := range gates {
		all = append(all, until.Running(g.pod, workload.Main, restarts), until.Pods("Ready follows the gate", g.followedIn, g.pod))
	}
	r.Await(ctx, all...)
}

func (g gated) judge(c *judge.Case, mark string) {
	pod := c.Pod(g.pod)
	w := standing(c, pod, mark)
	have := w.after.Condition(gate).Status
	if !c.Expect(have == g.status, "gate-rewritten", w.after, "The gate of pod %q was set to %q, and is %q.", g.pod, g.status, have) || !c.Obeys(pod, lifecycle.Conditions) {
		return
	}
	c.Given(g.followedIn(w.after), "pod %q had not followed its gate after the %s", g.pod, mark)
	w.expectCondition(c, v1.PodReady, c.Kubelet(w.after).TracksGeneration())
	if reason := w.after.Condition(v1.PodReady).Reason; !w.after.Ready() {
		c.Expect(reason == "ReadinessGatesNotReady", "wrong-reason", w.after, "Only its gate keeps pod %q unready, and Ready has the reason %q.", g.pod, reason)
	}
}

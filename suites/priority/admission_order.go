package priority

import (
	"cmp"
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/admission"
	"github.com/podproof/podproof/suites/internal/contest"
)

// entrants are oldest first. Their orders by age, by name and by priority all
// differ, and two tie on priority so that age must settle it.
var entrants = []struct {
	name     string
	priority *int32
}{{"carol", new(int32(10))}, {"erin", new(int32(1000))}, {"bob", new(int32(-5))}, {"dave", new(int32(1000))}, {"alice", nil}}

// A duel is two entrants who want the same thing. Only a winner shows, so it
// takes a duel between every pair to reveal the whole order.
type duel struct {
	older, younger int
	// prize is a resource, or empty for a host port.
	prize v1.ResourceName
}

func duels() []duel {
	all := []duel{{0, 3, v1.ResourceCPU}, {2, 4, v1.ResourceMemory}}
	for older := range entrants {
		for younger := older + 1; younger < len(entrants); younger++ {
			all = append(all, duel{older: older, younger: younger})
		}
	}
	return all
}

func (d duel) name() string {
	return fmt.Sprintf("%s-%s-%s", entrants[d.older].name, entrants[d.younger].name, cmp.Or(d.prize, "port"))
}

func (d duel) pod(entrant int) string {
	return entrants[entrant].name + "-in-" + d.name()
}

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "priority.admission-by-age",
	Claim: "With the gate off, a kubelet admits a batch of pods oldest first, whatever their priorities.",
	Reach: guarantee.KubeletConfig,
},
	tournament("stock", nil, admission.ByCreationTime),
	tournament("gate-off", contest.GatesOff, admission.ByCreationTime))

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "priority.admission-by-priority",
	Claim: "With PodStartingOrderByPriority on, a kubelet admits a batch of pods by priority, and then oldest first.",
	Reach: guarantee.KubeletConfig,
}, tournament("gate-on", contest.GateOn, admission.ByPriority))

func tournament(name string, gates map[string]bool, order admission.Order) framework.Spec {
	return framework.Spec{
		Name: name, Workers: 1, Gates: gates, Takes: 25 * time.Second, Cause: holdDuels,
		Judge: func(j *judge.Judge, _ *history.History) {
			for _, d := range duels() {
				j.Case(d.name(), func(c *judge.Case) {
					outcome := contest.AtRestart(c, order, d.pod(d.older), d.pod(d.younger)).Judge(c)
					c.Given(len(outcome.Rejected) == 1, "the two pods do not contend")
				})
			}
		},
	}
}

func holdDuels(ctx context.Context, r *framework.Run) {
	n := r.Node()
	waves := make([][]*workload.Pod, len(entrants))
	for i, d := range duels() {
		wants := workload.HostPort(int32(8000 + i))
		if d.prize != "" {
			wants = workload.Requests(n.Most(d.prize))
		}
		for _, entrant := range []int{d.older, d.younger} {
			pod := workload.New(d.pod(entrant), wants).On(n.Name)
			if priority := entrants[entrant].priority; priority != nil {
				pod.Class(r.PriorityClass(ctx, *priority))
			}
			waves[entrant] = append(waves[entrant], pod)
		}
	}
	var names []string
	n.During(ctx, node.KubeletRestart(), func() {
		for _, wave := range waves {
			r.NextSecond(ctx)
			names = append(names, r.Create(ctx, wave...)...)
		}
	})
	r.Await(ctx, until.Decided(names...))
}

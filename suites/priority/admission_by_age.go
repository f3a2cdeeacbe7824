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

// contenders are oldest first. Their orders by age, by name and by priority all
// differ, and two tie on priority so that age must settle it.
var contenders = []struct {
	name     string
	priority *int32
}{{"carol", new(int32(10))}, {"erin", new(int32(1000))}, {"bob", new(int32(-5))}, {"dave", new(int32(1000))}, {"alice", nil}}

// A pair is two contenders that want the same thing. Only a winner shows, so it
// takes every pair to reveal the whole order.
type pair struct {
	older, younger int
	// resource is empty for a host port.
	resource v1.ResourceName
}

func pairs() []pair {
	all := []pair{{0, 3, v1.ResourceCPU}, {2, 4, v1.ResourceMemory}}
	for older := range contenders {
		for younger := older + 1; younger < len(contenders); younger++ {
			all = append(all, pair{older: older, younger: younger})
		}
	}
	return all
}

func (p pair) name() string {
	return fmt.Sprintf("%s-%s-%s", contenders[p.older].name, contenders[p.younger].name, cmp.Or(p.resource, "port"))
}

func (p pair) pod(contender int) string {
	return contenders[contender].name + "-in-" + p.name()
}

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "priority.admission-by-age",
	Claim: "With the gate off, a kubelet admits a batch of pods oldest first, whatever their priorities.",
	Reach: guarantee.KubeletConfig,
},
	admitPairs("stock", nil, admission.ByCreationTime),
	admitPairs("gate-off", contest.GatesOff, admission.ByCreationTime))

func admitPairs(name string, gates map[string]bool, order admission.Order) framework.Spec {
	return framework.Spec{
		Name: name, Workers: 1, Gates: gates, Takes: 25 * time.Second, Cause: createPairs,
		Judge: func(j *judge.Judge, _ *history.History) {
			for _, p := range pairs() {
				j.Case(p.name(), func(c *judge.Case) {
					outcome := contest.AtRestart(c, order, p.pod(p.older), p.pod(p.younger)).Judge(c)
					c.Given(len(outcome.Rejected) == 1, "the two pods do not contend")
				})
			}
		},
	}
}

func createPairs(ctx context.Context, r *framework.Run) {
	n := r.Node()
	byAge := make([][]*workload.Pod, len(contenders))
	for i, p := range pairs() {
		wants := workload.HostPort(int32(8000 + i))
		if p.resource != "" {
			wants = workload.Requests(n.Most(p.resource))
		}
		for _, contender := range []int{p.older, p.younger} {
			pod := workload.New(p.pod(contender), wants).On(n.Name)
			if priority := contenders[contender].priority; priority != nil {
				pod.Class(r.PriorityClass(ctx, *priority))
			}
			byAge[contender] = append(byAge[contender], pod)
		}
	}
	var names []string
	n.During(ctx, node.KubeletRestart(), func() {
		for _, sameAge := range byAge {
			r.NextSecond(ctx)
			names = append(names, r.Create(ctx, sameAge...)...)
		}
	})
	r.Await(ctx, until.Decided(names...))
}

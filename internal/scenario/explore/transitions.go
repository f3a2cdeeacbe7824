package explore

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/invariant"
)

// transition is a container's step from one of the model's states to another, during or after a fault.
type transition struct{ fault, from, to string }

// podAfter is a pod from the beginning of the history's fault of that index to the beginning of the next.
type podAfter struct {
	pod   string
	fault int
}

// transitionsIn replays a history through the model. A state that a fault meets counts as a transition to itself.
func transitionsIn(h *history.History) map[podAfter]sets.Set[transition] {
	all, states, latest := map[podAfter]sets.Set[transition]{}, map[string][]string{}, -1
	note := func(pod string, now []string) {
		for i, was := range states[pod][:min(len(states[pod]), len(now))] {
			if at := (podAfter{pod, latest}); latest >= 0 {
				all[at] = all[at].Union(sets.New(transition{h.Faults[latest].Name, was, now[i]}))
			}
		}
		states[pod] = now
	}
	checker := invariant.NewChecker()
	for r := range h.Records() {
		switch checker.Observe(r); {
		case r.Fault != nil && !r.Fault.Ended:
			latest++
			for pod, now := range states {
				note(pod, now)
			}
		case r.Pod != nil:
			note(r.Pod.Metadata.Name, checker.Model().States(r.Pod.Metadata.Name))
		}
	}
	return all
}

// yield is what the cases of one combination have shown.
type yield struct {
	cases       int
	transitions sets.Set[transition]
}

func (y *yield) with(shown sets.Set[transition]) *yield {
	if y == nil {
		y = &yield{}
	}
	return &yield{y.cases + 1, y.transitions.Union(shown)}
}

package trial

import (
	"maps"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/application"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/internal/scenario"
	"github.com/podproof/podproof/reference/lifecycle"
)

func init() {
	guarantee.Register(guarantee.Entry{
		Guarantee: guarantee.Guarantee{
			ID: guarantee.Tried, Unlisted: true,
			Claim: "A restart of the kubelet or the runtime changes nothing about a pod, and through any fault a pod's life follows its spec and what its scenario asserts.",
		},
		Specs: []guarantee.Spec{{Name: "scenario", Judge: judgeScenario}},
	})
}

// judgeScenario has a case for each rule of the model, one for each assertion, and one for how the scenario says that its pods end.
func judgeScenario(j *judge.Judge, h *history.History) {
	pods, outcomes := application.Pods(h), j.Rules()
	if wanted, has := h.Mark(endsAs); has {
		j.Case(endsAs, func(c *judge.Case) {
			for _, name := range slices.Sorted(maps.Keys(wanted.Facts)) {
				s := c.StateAt(c.Pod(name), wanted.At)
				c.Expect(s.Outcome() == wanted.Facts[name], "ends-otherwise", s, "Pod %q is %s in the end; expected %s.", name, s.Outcome(), wanted.Facts[name])
			}
		})
	}
	for _, mark := range h.Marks {
		switch {
		case strings.HasPrefix(mark.Name, guarantee.ExecCase):
			j.Case(mark.Name, func(c *judge.Case) { judgeExec(c, mark) })
		case strings.HasPrefix(mark.Name, guarantee.ExpectCase) && mark.Facts != nil:
			j.Case(mark.Name, func(c *judge.Case) { judgeExpectation(c, h, mark.Name) })
		}
	}
	for i, rule := range lifecycle.Rules() {
		j.Case(string(rule.ID), func(c *judge.Case) {
			c.Given(slices.ContainsFunc(pods, func(p *history.Pod) bool { return c.Final(p).Spec.NodeName != "" }), "no pod came to the node: %s", whyNoPod(h))
			if mark, unreadable := h.Mark(history.RuntimeUnreadable); unreadable && rule.ID == lifecycle.RuntimeAgrees {
				c.Note("the runtime could not be read: %s", mark.Facts["error"])
			}
			// podproof's own pods can break a rule, but cannot stand in for the user's.
			o := outcomes[i]
			for _, pod := range h.Pods {
				if isOwn(pod) && len(o.Findings) == 0 {
					o.Exercised -= j.RuleFor(rule.ID, pod).Exercised
				}
			}
			if !c.Include(o) {
				c.NotApplicable("it needs " + rule.Needs)
			}
		})
	}
}

func whyNoPod(h *history.History) string {
	for _, e := range h.Events {
		if e.Reason == "FailedCreate" || e.Reason == "FailedScheduling" {
			return e.Message
		}
	}
	return "the controllers made none. Check their replicas, node selectors and affinities"
}

func isOwn(pod *history.Pod) bool { return strings.HasPrefix(pod.Name, scenario.OwnPrefix) }

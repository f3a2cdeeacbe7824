package guarantee

import (
	"fmt"
	"slices"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/reference/lifecycle"
)

// Tried is the ID of the guarantee that `podproof try` judges.
const Tried = "try.workload"

// JudgeInvariant returns the verdict on what came of an invariant in a history,
// with a case for each pod that broke it. If the history was too large to keep,
// h has only its header, and findings have no timeline.
func JudgeInvariant(h *history.History, o invariant.Outcome) Verdict {
	v := Verdict{Spec: Text(h.Guarantee, h.Name()), Result: NotApplicable}
	if o.Exercised > 0 {
		v.Result = Held
	}
	for _, f := range o.Findings {
		i := slices.IndexFunc(v.Cases, func(c CaseVerdict) bool { return c.Name == f.Pod })
		if i < 0 {
			i, v.Cases = len(v.Cases), append(v.Cases, CaseVerdict{Name: f.Pod, Result: Held})
		}
		c := &v.Cases[i]
		c.Checks++
		c.add(h, judge.Finding{Symptom: f.Symptom, Message: f.Message, Pod: f.Pod, At: f.At, Rule: invariant.Rule(o.ID), Kubelet: f.Kubelet}, nil)
		v.Result = Worse(v.Result, c.Result)
	}
	if o.Unlisted > 0 {
		last := &v.Cases[len(v.Cases)-1]
		last.Notes = append(last.Notes, fmt.Sprintf("%d more findings like these are not listed", o.Unlisted))
	}
	return v
}

// judgeWait judges a spec that gave up a wait, by the rules that no known bug
// explains the breaking of. If there are none, and the wait was not for the kubelet alone, the spec shows nothing.
func judgeWait(j *judge.Judge, h *history.History) {
	j.Case("wait", func(c *judge.Case) {
		_, broken := h.Mark(history.KubeletFailed)
		for _, o := range j.Rules() {
			if o.Findings = slices.DeleteFunc(o.Findings, func(f lifecycle.Finding) bool { return f.Known() || onlyNoted(h, f.Rule, f.Symptom) }); len(o.Findings) > 0 {
				broken = c.Include(o)
			}
		}
		c.Given(broken, "%s, and no rule about pods was broken", h.End.Aborted)
		c.Expect(false, "wait-ran-out", judge.At(h.Last), "The spec waited in vain until %s.", h.End.Unmet)
	})
}

// onlyNoted reports whether a finding does not count. A spec runs once for each node only in a certification.
func onlyNoted(h *history.History, rule lifecycle.RuleID, symptom string) bool {
	return h.OnNode != "" && lifecycle.CodeOnly(rule, symptom)
}

package guarantee

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/reference/lifecycle"
)

// Verdict is what came of one spec.
type Verdict struct {
	Spec   string `json:"name"`
	Result Result `json:"result"`
	// Reason explains an inconclusive or not-applicable result.
	Reason string        `json:"reason,omitempty"`
	Cases  []CaseVerdict `json:"cases,omitempty"`
}

// CaseVerdict is what came of one sub-case.
type CaseVerdict struct {
	Name   string `json:"name"`
	Result Result `json:"result"`
	Reason string `json:"reason,omitempty"`
	// Checks counts the expectations that were tested.
	Checks       int                `json:"checks"`
	Findings     []Finding          `json:"findings,omitempty"`
	Notes        []string           `json:"notes,omitempty"`
	Measurements map[string]float64 `json:"measurements,omitempty"`
	// BugsNotSeen are known bugs that should have shown here and did not.
	BugsNotSeen []Bug `json:"bugsNotSeen,omitempty"`
}

// Finding is one way that a sub-case broke.
type Finding struct {
	Symptom string `json:"symptom"`
	Message string `json:"message"`
	// Rule is the rule of the model that was broken, unless it is the spec's own.
	Rule lifecycle.RuleID `json:"rule,omitempty"`
	// Pod is the pod that shows it, if one does.
	Pod string `json:"pod,omitempty"`
	// Line is the line of the history that shows it.
	Line     int      `json:"line"`
	Evidence []string `json:"evidence,omitempty"`
	// KubeletLog is what the kubelet logged about the pod, with the seconds from that line of the history.
	KubeletLog []string `json:"kubeletLog,omitempty"`
	// Bug is the known bug that predicts it, if one does.
	Bug *Bug `json:"knownBug,omitempty"`
}

// Judge returns the verdict on a history. It depends on nothing else, so a
// stored history gets the verdict that its run got.
func Judge(h *history.History) Verdict {
	v := Verdict{Spec: h.Name()}
	entry, _ := Find(h.Guarantee)
	i := slices.IndexFunc(entry.Specs, func(s Spec) bool { return s.Name == h.Spec || entry.Unlisted })
	switch doubt := doubt(h); {
	case i < 0:
		v.Result, v.Reason = Inconclusive, fmt.Sprintf("this podproof has no spec %q", Text(h.Guarantee, h.Spec))
	case doubt != "":
		v.Result, v.Reason = Inconclusive, doubt
	case h.End.NotApplicable != "":
		v.Result, v.Reason = NotApplicable, h.End.NotApplicable
	default:
		judgeIt := entry.Specs[i].Judge
		if h.End.Unmet != "" {
			judgeIt = judgeWait
		}
		for _, outcome := range judge.Run(judgeIt, h) {
			v.add(judgeCase(h, outcome))
		}
		// What the spec waited for did not come. That is no pass, even if no rule can tell why.
		if i := slices.IndexFunc(h.Marks, func(m history.Mark) bool { return m.Name == history.GaveUp }); i >= 0 && v.Result == Held {
			v.Result, v.Reason = Inconclusive, "the spec waited in vain until "+h.Marks[i].Facts["until"]
		}
	}
	return v
}

// Findings returns those of every case.
func (v Verdict) Findings() (all []Finding) {
	for _, c := range v.Cases {
		all = append(all, c.Findings...)
	}
	return all
}

func (v *Verdict) add(c CaseVerdict) {
	v.Cases = append(v.Cases, c)
	if worse := Worse(v.Result, c.Result); worse != v.Result {
		v.Result, v.Reason = worse, ""
		if c.Reason != "" {
			v.Reason = c.Name + ": " + c.Reason
		}
	}
}

// doubt says why a history cannot be trusted to show what the spec meant to cause.
func doubt(h *history.History) string {
	switch {
	case h.End == nil:
		return "the history was cut short"
	case h.End.Aborted != "" && h.End.Unmet == "":
		return h.End.Aborted
	case len(h.Gaps) > 0:
		return fmt.Sprintf("the record of %s has a gap: %s", h.Gaps[0].Source, h.Gaps[0].Reason)
	}
	for _, node := range h.Nodes {
		// A kubelet that has just started may say that it is not Ready yet. A
		// node that stops answering is another matter.
		explained := slices.ContainsFunc(h.Faults, func(f history.Fault) bool {
			return f.Node == node.Name && f.Begin.Before(node.At) && (f.Outage || node.Ready == v1.ConditionFalse)
		})
		if node.Ready != v1.ConditionTrue && !node.Starting && !explained {
			return fmt.Sprintf("node %s turned Ready=%s at line %d, which the spec did not intend", node.Name, node.Ready, node.At.Seq)
		}
	}
	return ""
}

func judgeCase(h *history.History, o judge.Outcome) CaseVerdict {
	c := CaseVerdict{Name: o.Name, Result: Held, Checks: o.Checks, Notes: o.Notes, Measurements: o.Measurements}
	switch {
	case o.Unexercised != "":
		c.Result, c.Reason = Inconclusive, o.Unexercised
	case o.NotApplicable != "":
		c.Result, c.Reason = NotApplicable, o.NotApplicable
	}
	bugs := predicted(h.Guarantee, o.Name, h.Kubelets)
	for _, f := range o.Findings {
		c.add(h, f, bugs)
	}
	if c.Result == Held {
		c.BugsNotSeen = slices.DeleteFunc(bugs, func(b Bug) bool { return b.Racy })
	}
	for _, mark := range h.Marks {
		if mark.Name == history.GaveUp && (c.Result == Violated || c.Result == Inconclusive) {
			c.Notes = append(c.Notes, "the spec waited in vain until "+mark.Facts["until"])
		}
	}
	return c
}

// add adds a finding. A spec's own finding is a known bug only if it is one of those predicted for the case.
func (c *CaseVerdict) add(h *history.History, f judge.Finding, predicted []Bug) {
	if onlyNoted(h, f.Rule, f.Symptom) {
		c.Notes = append(c.Notes, f.Message+" Only the kubelet's code rules that out, so a certification does not fail on it.")
		return
	}
	finding, result := Finding{Symptom: f.Symptom, Message: f.Message, Rule: f.Rule, Pod: f.Pod, Line: f.At.Seq}, KnownBug
	if !h.Last.Before(f.At) {
		finding.Evidence = evidence(h, f.Pod, f.At)
	}
	if known, is := lifecycle.KnownBug(string(f.Rule), f.Symptom, f.Kubelet); is {
		finding.Bug = new(newBug(known))
	} else if i := slices.IndexFunc(predicted, func(b Bug) bool { return f.Rule == "" && slices.Contains(b.Symptoms, f.Symptom) }); i >= 0 {
		finding.Bug = &predicted[i]
	} else {
		result = Violated
	}
	c.Result, c.Findings = Worse(c.Result, result), append(c.Findings, finding)
}

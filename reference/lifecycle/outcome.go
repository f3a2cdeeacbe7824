package lifecycle

import (
	"fmt"
	"maps"
	"slices"
)

// Outcome is what came of one rule in one history.
type Outcome struct {
	Rule RuleID
	// Exercised counts the times that the history could have broken it.
	Exercised int
	// Findings are in the history's order, one for each pod and symptom.
	Findings []Finding
	// NotJudged counts, by the reason, the pods of which the history could not tell.
	NotJudged map[string]int
}

// Finding is one way in which a pod broke a rule.
type Finding struct {
	Rule RuleID
	// Symptom names the way it broke. KnownBug matches on it.
	Symptom, Message string
	Pod              string
	At               Moment
	// Kubelet is the version of the kubelet that ran the pod, if it was observed.
	Kubelet string
}

// Known reports whether a known bug predicts the finding.
func (f Finding) Known() bool {
	_, known := KnownBug(string(f.Rule), f.Symptom, f.Kubelet)
	return known
}

// Outcomes returns what has come of each rule so far, in the order of Rules.
func (m *Model) Outcomes() []Outcome {
	outcomes := make([]Outcome, len(m.checks))
	for i, c := range m.checks {
		outcomes[i] = *c.outcome
		outcomes[i].NotJudged = maps.Clone(c.outcome.NotJudged)
		outcomes[i].Findings = slices.SortedStableFunc(slices.Values(c.outcome.Findings), func(a, b Finding) int { return a.At.Seq - b.At.Seq })
	}
	return outcomes
}

// OutcomeFor returns what has come of one rule for the pods of one name, without NotJudged.
func (m *Model) OutcomeFor(rule RuleID, name string) Outcome {
	o := Outcome{Rule: rule}
	for _, c := range m.checks {
		if p := m.byName[name]; p != nil && c.rule.ID == rule {
			o.Exercised = int(p.exercised[c.index])
			o.Findings = slices.DeleteFunc(slices.Clone(c.outcome.Findings), func(f Finding) bool { return f.Pod != name })
		}
	}
	return o
}

// check is the model as one rule sees it.
type check struct {
	*Model
	rule    *Rule
	index   int
	outcome *Outcome
}

// remark is a symptom, or a reason for not judging, that a rule has given for a pod.
type remark struct {
	rule int
	text string
}

func (c check) said(p *pod, text string) bool {
	return slices.Contains(p.remarks, remark{c.index, text})
}

// sayOnce reports whether a remark is new.
func (c check) sayOnce(p *pod, text string) bool {
	if c.pending != nil || c.said(p, text) {
		return false
	}
	p.remarks = append(p.remarks, remark{c.index, text})
	return true
}

func (c check) held(p *pod) {
	c.outcome.Exercised++
	p.exercised[c.index]++
}

// expect exercises the rule once, and reports a finding unless it held.
func (c check) expect(held bool, p *pod, k *container, symptom, format string, args ...any) bool {
	if held {
		c.held(p)
	} else {
		c.broken(p, k, symptom, format, args...)
	}
	return held
}

// broken reports a finding. The message goes on from the name of the container, or if k is nil of the pod.
func (c check) broken(p *pod, k *container, symptom, format string, args ...any) {
	c.brokenAt(c.now, p, k, symptom, format, args...)
}

func (c check) brokenAt(at Moment, p *pod, k *container, symptom, format string, args ...any) {
	if p.node.unknown.since(p.arrived) && !c.rule.anyFault {
		c.notJudged(p, "the pod met a fault whose effects are not known")
		return
	}
	if !c.sayOnce(p, symptom) {
		return
	}
	subject := fmt.Sprintf("Pod %q ", p.name)
	if k != nil {
		subject = fmt.Sprintf("Container %q of pod %q ", k.name, p.name)
	}
	c.held(p)
	c.outcome.Findings = append(c.outcome.Findings, Finding{
		Rule: c.rule.ID, Symptom: symptom, Message: subject + fmt.Sprintf(format, args...), Pod: p.name, At: at, Kubelet: p.node.kubelet.Version,
	})
}

// brokenOn reports a finding that needs no pod. The message goes on from the kubelet of the node.
func (c check) brokenOn(n *node, symptom, message string) {
	if slices.ContainsFunc(c.outcome.Findings, func(f Finding) bool { return f.Symptom == symptom && f.Pod == "" }) {
		return
	}
	c.outcome.Exercised++
	c.outcome.Findings = append(c.outcome.Findings, Finding{
		Rule: c.rule.ID, Symptom: symptom, Message: fmt.Sprintf("The kubelet of node %q %s", n.name, message), At: c.now, Kubelet: n.kubelet.Version,
	})
}

func (c check) notJudged(p *pod, why string) {
	if !c.sayOnce(p, why) {
		return
	}
	if c.outcome.NotJudged == nil {
		c.outcome.NotJudged = map[string]int{}
	}
	c.outcome.NotJudged[why]++
}

// The reasons for not judging that several rules give.
const (
	noJournal    = "a container keeps no journal"
	noCounts     = "the kubelet's probe counters do not cover the moment"
	endedTooSoon = "the history ended too soon to tell"
)

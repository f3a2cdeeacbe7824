package judge

import (
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/reference/lifecycle"
)

// Obeys holds a pod to rules of the model, and returns whether it kept them. The
// first is what the case is about: if the pod broke none and did not exercise that
// one, the case ends as unexercised.
func (c *Case) Obeys(pod *history.Pod, about lifecycle.RuleID, also ...lifecycle.RuleID) bool {
	kept := c.Keeps(pod, append([]lifecycle.RuleID{about}, also...)...)
	c.Given(!kept || c.model().OutcomeFor(about, pod.Name).Exercised > 0, "pod %q did not exercise the rule %s", pod.Name, about)
	return kept
}

// Keeps is Obeys for a case that has an expectation of its own, and so need not exercise any of the rules.
func (c *Case) Keeps(pod *history.Pod, rules ...lifecycle.RuleID) bool {
	before := len(c.outcome.Findings)
	for _, rule := range rules {
		c.Include(c.model().OutcomeFor(rule, pod.Name))
	}
	return len(c.outcome.Findings) == before
}

// Rules returns what came of each rule of the model, for all pods.
func (j *Judge) Rules() []lifecycle.Outcome {
	return j.model().Outcomes()
}

// RuleFor returns what came of one rule for one pod.
func (j *Judge) RuleFor(rule lifecycle.RuleID, pod *history.Pod) lifecycle.Outcome {
	return j.model().OutcomeFor(rule, pod.Name)
}

// Include makes what came of a rule part of the case, and returns whether it was exercised.
func (c *Case) Include(o lifecycle.Outcome) bool {
	c.outcome.Checks += o.Exercised
	for _, f := range o.Findings {
		c.outcome.Findings = append(c.outcome.Findings, Finding{Symptom: f.Symptom, Message: f.Message, Pod: f.Pod, At: history.Moment(f.At), Rule: f.Rule, Kubelet: f.Kubelet})
	}
	return o.Exercised > 0
}

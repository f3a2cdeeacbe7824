package docs_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/podproof/podproof/reference/lifecycle"
)

func TestInvariantsPage(t *testing.T) {
	p := newPage("Invariants", "`reference/lifecycle`")
	p.paragraph("An invariant is a rule that holds for every pod, whatever was done to it. Reports name each as `invariant.NAME`. " +
		"[How a history is judged](model.md) explains the evidence and the time allowed, and [Statements](statements.md) maps the Kubernetes docs to these rules.")
	group := ""
	for _, rule := range lifecycle.Rules() {
		if rule.Group != group {
			group = rule.Group
			p.heading(2, group)
		}
		p.heading(3, string(rule.ID))
		p.paragraph("%s", rule.Claim)
		facts := []string{fmt.Sprintf("Source: [%s](%s)", rule.Source.Title, rule.Source.Link), "Exercised by " + rule.Needs + "."}
		if rule.Since != "" {
			facts = append(facts, "It holds from "+rule.Since+".")
		}
		for _, exception := range rule.Exceptions {
			facts = append(facts, "Exception: "+exception)
		}
		for _, symptom := range slices.Sorted(maps.Keys(rule.CodeOnly)) {
			facts = append(facts, fmt.Sprintf("Only the kubelet's code rules out %s, so a certification does not fail on it. %s", code(symptom), rule.CodeOnly[symptom]))
		}
		p.list(facts...)
	}
	p.expect(t, "invariants.md")
}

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

func TestStatementsPage(t *testing.T) {
	p := newPage("What the Kubernetes docs say", "`reference/lifecycle/statements.go`")
	var sources []lifecycle.Source
	items, checked := map[lifecycle.Source][]string{}, 0
	for _, s := range lifecycle.Statements() {
		if items[s.Source] == nil {
			sources = append(sources, s.Source)
		}
		how := "**Not checked.** " + s.WhyNot
		if s.Rule != "" {
			how = fmt.Sprintf("See [%s](invariants.md#%[1]s).", s.Rule)
			checked++
		}
		items[s.Source] = append(items[s.Source], s.Says+" "+how)
	}
	p.paragraph("These are %d statements that the Kubernetes docs make about a pod's life, in our own words. An invariant checks %d of them, and the rest say why none does.",
		len(lifecycle.Statements()), checked)
	for _, source := range sources {
		p.heading(2, source.Title)
		p.paragraph("<%s>", source.Link)
		p.list(items[source]...)
	}
	p.expect(t, "statements.md")
}

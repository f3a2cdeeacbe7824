package docs_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/podproof/podproof/reference/lifecycle"
)

func allStatements() (all []statement) {
	for _, from := range statements {
		all = append(all, from.list...)
	}
	return all
}

func TestStatementsPage(t *testing.T) {
	p, rules := newPage("What the Kubernetes docs say", "`hack/docs/statement_list_test.go`"), lifecycle.Rules()
	checked := slices.DeleteFunc(allStatements(), func(s statement) bool { return s.Rule == "" })
	p.paragraph("These are %d statements that the Kubernetes docs make about a pod's life, in our own words. An invariant checks %d of them, and the rest say why none does.",
		len(allStatements()), len(checked))
	for _, from := range statements {
		i := slices.IndexFunc(rules, func(r lifecycle.Rule) bool { return r.Source.Title == from.source })
		if i < 0 {
			t.Fatalf("no rule cites %q", from.source)
		}
		var items []string
		for _, s := range from.list {
			how := "**Not checked.** " + s.WhyNot
			if s.Rule != "" {
				how = fmt.Sprintf("See [%s](invariants.md#%[1]s).", s.Rule)
			}
			items = append(items, s.Says+" "+how)
		}
		p.heading(2, from.source)
		p.paragraph("<%s>", rules[i].Source.Link)
		p.list(items...)
	}
	p.expect(t, "statements.md")
}

func TestStatementsHaveARuleOrAReason(t *testing.T) {
	seen := map[string]bool{"": true}
	for _, s := range allStatements() {
		if seen[s.Says] {
			t.Errorf("%q is empty, or listed twice", s.Says)
		}
		seen[s.Says] = true
		if (s.Rule == "") == (s.WhyNot == "") {
			t.Errorf("%q has the rule %q and the reason %q; want exactly one", s.Says, s.Rule, s.WhyNot)
		}
	}
}

func TestStatementsCoverTheRulesOfTheirSources(t *testing.T) {
	for _, from := range statements {
		for _, r := range lifecycle.Rules() {
			if r.Source.Title == from.source && !slices.ContainsFunc(allStatements(), func(s statement) bool { return s.Rule == r.ID }) {
				t.Errorf("rule %q cites %q, and no statement has it", r.ID, r.Source.Title)
			}
		}
	}
}

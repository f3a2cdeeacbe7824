package lifecycle

import (
	"slices"
	"testing"
)

func TestStatementsHaveARuleOrAReason(t *testing.T) {
	seen := map[string]bool{}
	for _, s := range Statements() {
		if s.Says == "" || s.Source == (Source{}) {
			t.Errorf("%+v says nothing, or has no source", s)
		}
		if seen[s.Says] {
			t.Errorf("%q is listed twice", s.Says)
		}
		seen[s.Says] = true
		if (s.Rule == "") == (s.WhyNot == "") {
			t.Errorf("%q has the rule %q and the reason %q; want exactly one", s.Says, s.Rule, s.WhyNot)
		}
		if s.Rule != "" && !slices.ContainsFunc(Rules(), func(r Rule) bool { return r.ID == s.Rule }) {
			t.Errorf("%q has the rule %q, which does not exist", s.Says, s.Rule)
		}
	}
}

func TestStatementsCoverTheRulesOfTheirSources(t *testing.T) {
	listed, stated := map[Source]bool{}, map[RuleID]bool{}
	for _, s := range Statements() {
		listed[s.Source], stated[s.Rule] = true, true
	}
	for _, r := range Rules() {
		if listed[r.Source] && !stated[r.ID] {
			t.Errorf("rule %q cites %q, and no statement has it", r.ID, r.Source.Title)
		}
	}
}

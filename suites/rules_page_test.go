package suites_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/reference/lifecycle"
)

func TestRulesPage(t *testing.T)      { expectPage(t, "invariants.md", rulesPage()) }
func TestStatementsPage(t *testing.T) { expectPage(t, "statements.md", statementsPage()) }

const rulesIntroduction = `# Invariants

An invariant is a rule that holds of every pod, whatever was done to it. Every history is judged by all of them, in 'run', 'try', 'explore' and 'check'. Reports name each as 'invariant.' and the name below.

'make docs' generates this page from 'reference/lifecycle'. [The model](model.md) says how the rules are judged and how late a kubelet may be, and [statements](statements.md) says which statements of the Kubernetes docs they cover.
`

func rulesPage() string {
	page, group := strings.ReplaceAll(rulesIntroduction, "'", "`"), ""
	for _, rule := range lifecycle.Rules() {
		if rule.Group != group {
			group = rule.Group
			page += "\n## " + group + "\n"
		}
		releases := "every release"
		if rule.Since != "" {
			releases = rule.Since + " and later"
		}
		page += fmt.Sprintf("\n### %s\n\n%s\n\nIt holds on %s, and is exercised by %s. Source: [%s](%s).\n", rule.ID, rule.Claim, releases, rule.Needs, rule.Source.Title, rule.Source.Link)
		if len(rule.Exceptions) > 0 {
			page += "\nThese are no breach:\n\n- " + strings.Join(rule.Exceptions, "\n- ") + "\n"
		}
		for _, symptom := range slices.Sorted(maps.Keys(rule.CodeOnly)) {
			page += fmt.Sprintf("\nOnly the kubelet's code rules out %s, so a certification does not fail on it. %s\n", code(symptom), rule.CodeOnly[symptom])
		}
	}
	var rows string
	for _, bug := range guarantee.Bugs() {
		var rules []string
		for _, id := range bug.Invariants() {
			rules = append(rules, fmt.Sprintf("[%s](#%[1]s)", invariant.Rule(id)))
		}
		rows += row(fmt.Sprintf("[%s](%s)", bug.ID, strings.TrimPrefix(bug.Link, "docs/")), bug.Title, strings.Join(rules, ", "), releases(bug))
	}
	return page + "\n## Known bugs\n\nA finding is `known-bug` only if its pod went through the bug's trigger, on a kubelet in the bug's range. Every other finding is `violated`.\n" +
		"The patch releases come from upstream's changelogs, and the [track record](track-record.md) says which releases have been run.\n" +
		table(rows, "Bug", "What happens", "Rules", "Kubelet releases")
}

func statementsPage() string {
	page := "# What the Kubernetes docs say\n\nThis page has each statement that the Kubernetes docs make about a pod's life, in our own words, with the [rule](invariants.md) that checks it or the reason why none does. " +
		"`make docs` generates it from `reference/lifecycle`.\n"
	var sources []lifecycle.Source
	rows := map[lifecycle.Source]string{}
	for _, s := range lifecycle.Statements() {
		if rows[s.Source] == "" {
			sources = append(sources, s.Source)
		}
		checked := s.WhyNot
		if s.Rule != "" {
			checked = fmt.Sprintf("[%s](invariants.md#%[1]s)", s.Rule)
		}
		rows[s.Source] += row(s.Says, checked)
	}
	for _, source := range sources {
		page += fmt.Sprintf("\n## [%s](%s)\n", source.Title, source.Link) + table(rows[source], "Statement", "Rule, or why there is none")
	}
	return page
}

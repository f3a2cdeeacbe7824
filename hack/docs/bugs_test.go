package docs_test

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/podproof/podproof/internal/selftest"
	"github.com/podproof/podproof/reference/lifecycle"
)

func TestKnownBugsPage(t *testing.T) {
	p := newPage("Known bugs", "`reference/lifecycle/bugs.go`")
	p.paragraph("A failure is `known-bug` only if the pod went through the bug's trigger and shows its symptom, on a kubelet in its range. Anything else is `violated`. " +
		"A numbered bug has an upstream report, and most named ones are podproof's own [findings](../findings.md).")
	describeTrackRecord(p)
	p.heading(2, "All known bugs")
	p.paragraph("The ranges come from upstream's source and changelogs, so they include releases that have not been run.")
	for _, bug := range lifecycle.Bugs() {
		describeBug(p, bug)
	}
	p.expect(t, "known-bugs.md")
}

func describeTrackRecord(p *page) {
	headings := []string{"Bug"}
	for _, release := range selftest.TrackedReleases {
		headings = append(headings, strings.TrimPrefix(release, "v"))
	}
	var rows [][]string
	for _, bug := range lifecycle.Bugs() {
		if bug.Guarantee == "" {
			continue
		}
		row := []string{fmt.Sprintf("[%s](#%[1]s)", bug.ID)}
		for _, release := range selftest.TrackedReleases {
			switch {
			case !bug.Affects(release):
				row = append(row, "")
			case bug.Racy:
				row = append(row, "race")
			default:
				row = append(row, "yes")
			}
		}
		rows = append(rows, row)
	}
	p.heading(2, "Track record")
	p.paragraph("These bugs have a spec that is made to show them. `make track-record` fails unless each release shows those marked \"yes\". " +
		"[Measurements](measurements.md#track-record) says where it was last run.")
	p.table(headings, rows)
}

func describeBug(p *page, bug lifecycle.Bug) {
	var rules []string
	for _, symptom := range bug.Symptoms {
		if link := fmt.Sprintf("[%s](invariants.md#%[1]s)", symptom.Rule); symptom.Rule != bug.Guarantee && !slices.Contains(rules, link) {
			rules = append(rules, link)
		}
	}
	report := "<" + bug.Link + ">"
	if finding, own := strings.CutPrefix(bug.Link, "docs/"); own {
		report = "[Findings](../" + finding + ")"
	}
	facts := []string{"Report: " + report, "Releases: " + releases(bug), "Breaks: " + strings.Join(rules, ", ")}
	if command := reproduction(bug); command != "" {
		facts = append(facts, "To see it: "+code(command))
	}
	if bug.Racy {
		facts = append(facts, "It is a race, so it need not show in a run.")
	}
	p.heading(3, bug.ID)
	p.paragraph("%s.", bug.Title)
	p.list(facts...)
}

// reproduction returns the command that shows a bug, or "" if it has neither a spec nor a scenario of its name.
func reproduction(bug lifecycle.Bug) string {
	flags := "--strict"
	for i, release := range slices.Backward(selftest.TrackedReleases) {
		if bug.Affects(release) {
			if i < len(selftest.TrackedReleases)-1 {
				flags += " --kubernetes " + release
			}
			break
		}
	}
	if bug.Guarantee != "" {
		return "podproof run " + flags + " --focus " + bug.Guarantee
	}
	scenario := path.Join("examples/scenarios", bug.ID+".yaml")
	if _, err := os.Stat(filepath.Join(root, scenario)); err != nil {
		return ""
	}
	return "podproof try " + flags + " " + scenario
}

func releases(bug lifecycle.Bug) string {
	var bounds []string
	if len(bug.Since) > 0 {
		bounds = append(bounds, "from "+strings.Join(bug.Since, ", "))
	}
	if len(bug.FixedIn) > 0 {
		bounds = append(bounds, "fixed in "+strings.Join(bug.FixedIn, ", "))
	}
	if len(bounds) == 0 {
		return "all"
	}
	return strings.Join(bounds, "; ")
}

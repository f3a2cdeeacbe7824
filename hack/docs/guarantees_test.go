package docs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
)

// guarantees returns the catalogue without the invariants.
func guarantees() []guarantee.Entry {
	return slices.DeleteFunc(guarantee.All(), func(e guarantee.Entry) bool { return e.Area() == "invariant" })
}

func TestGuaranteesPage(t *testing.T) {
	p := newPage("Guarantees", "`suites/`")
	p.paragraph("A guarantee is one promise about pods, and a spec is one way to test it. `--focus` and `--skip` match the ID, a space and the spec's name. " +
		"A spec marked † needs the [priority gates](priority-gates.md). The words after a spec's name are those that it needs in `--allow`.")
	describeProfiles(p)
	p.heading(2, "Reach")
	p.paragraph("A guarantee's reach is what its specs may touch, and each includes those above it. " +
		"On an [existing cluster](../guides/existing-clusters.md#consent), all but the first need `--disrupt-nodes`.")
	p.table([]string{"Reach", "The specs may touch"}, [][]string{
		{code(guarantee.OwnPods.String()), "Their own namespace and PriorityClasses"},
		{code(guarantee.WholeNode.String()), "Their nodes, with faults, labels and taints"},
		{code(guarantee.KubeletConfig.String()), "The kubelet of those nodes, and its configuration"},
		{code(guarantee.OwnCluster.String()), "Node objects of their own"},
	})
	area := ""
	for _, e := range guarantees() {
		if e.Area() != area {
			area = e.Area()
			p.heading(2, area)
		}
		describeGuarantee(p, e)
	}
	p.expect(t, "guarantees.md")
}

func describeProfiles(p *page) {
	purposes := map[guarantee.Profile]string{
		guarantee.Default:    "Everything but `scale` and `slow`",
		guarantee.Gate:       "What a stock build should satisfy",
		guarantee.Node:       "The kubelet's part of `gate`, on each node",
		guarantee.Scale:      "A node that is full of pods",
		guarantee.Slow:       "What waits for more than two minutes",
		guarantee.Gate.At(1): "The first release's `gate`",
		guarantee.Node.At(1): "The first release's `node`",
	}
	var rows [][]string
	for _, profile := range append(guarantee.Profiles(), guarantee.Gate.At(1), guarantee.Node.At(1)) {
		required, specs := 0, 0
		for _, e := range guarantees() {
			if profile.Requires(e) {
				required++
			}
			for _, spec := range e.Specs {
				if profile.Runs(e, spec) {
					specs++
				}
			}
		}
		rows = append(rows, []string{code(profile), purposes[profile], fmt.Sprint(required), fmt.Sprint(specs)})
	}
	p.heading(2, "Profiles")
	p.paragraph("With `--profile`, a run exits 3 if a required guarantee is left out, or does not apply for any reason but the release. "+
		"A name alone means the latest version, which is %d. Version 1, as in `gate@1` or `node@1`, leaves out the guarantees that joined later. "+
		"The others are judged by today's cases and invariants, so a kubelet that once passed may not pass again.", guarantee.ProfileVersion)
	p.table([]string{"Profile", "What it runs", "Guarantees required", "Specs run"}, rows)
}

func describeGuarantee(p *page, e guarantee.Entry) {
	var specs, bugs []string
	for _, spec := range e.Specs {
		name := code(spec.Name)
		if spec.Candidate {
			name += "†"
		}
		words := spec.Hazards
		if spec.Needs == history.Drivers {
			words = append(slices.Clone(words), "drivers")
		}
		if len(words) > 0 {
			name += " (" + guarantee.Words(words) + ")"
		}
		if spec.Uncertified {
			name += " (not in the profile `node`)"
		}
		specs = append(specs, name)
	}
	profiles := code(slices.DeleteFunc(guarantee.Profiles(), func(profile guarantee.Profile) bool { return !profile.Requires(e) })...)
	if e.Since > 1 {
		profiles += fmt.Sprint(", from version ", e.Since)
	}
	if e.Disputed {
		profiles = "no profile, because upstream disputes it"
	}
	facts := []string{"Specs: " + strings.Join(specs, ", "), "Reach: " + code(e.Reach.String()), "Required by: " + profiles}
	for _, bug := range guarantee.Bugs() {
		if bug.Guarantee == e.ID {
			bugs = append(bugs, fmt.Sprintf("[%s](known-bugs.md#%[1]s)", bug.ID))
		}
	}
	if len(bugs) > 0 {
		facts = append(facts, "Known bugs: "+strings.Join(bugs, ", "))
	}
	p.heading(3, e.ID)
	p.paragraph("%s", e.Claim)
	p.list(facts...)
}

package suites_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/podproof/podproof/framework/guarantee"
)

var update = flag.Bool("update", false, "rewrite docs/guarantees.md")

func TestGuaranteesPage(t *testing.T) { expectPage(t, "guarantees.md", guaranteesPage()) }

func expectPage(t *testing.T, name, want string) {
	t.Helper()
	path := "../docs/" + name
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v; `make docs` writes it", err)
	}
	if diff := cmp.Diff(string(got), want); diff != "" {
		t.Errorf("%s is stale; run `make docs` (-file +code):\n%s", name, diff)
	}
}

// introduction has ' where the page has a backquote.
const introduction = `# Guarantees

This page is generated from the catalogue by 'make docs'. To change it, edit the guarantee in 'suites/' or the bug in 'reference/lifecycle/bugs.go'. The rules that hold in every history are in [invariants.md](invariants.md).

- **Specs** are the ways a guarantee is exercised. '--focus' and '--skip' match the ID, a space and the name of the spec. A spec marked † needs a kubelet with the priority gates.
- **Reach** is how much of the cluster the specs may touch. Each includes those before it: 'own-pods' (their namespace and PriorityClasses), 'whole-node' (faults, labels and taints on leased nodes), 'kubelet-config' (the kubelet of those nodes and its configuration), 'own-cluster' (Node objects of their own). On an [existing cluster](existing-clusters.md), all but the first need '--disrupt-nodes', and the words after the name of a spec are what it needs of '--allow'.
- **Required by** lists the profiles that give no verdict without the guarantee. 'default' runs everything but 'scale', which fills a node; 'gate' is what a stock build should satisfy; and 'node' is the part of 'gate' that the kubelet keeps.
- A **known bug** gives the result 'known-bug' instead of 'violated', on the listed releases and only with its own symptom.
`

func guaranteesPage() string {
	var areas []string
	byArea := map[string][]guarantee.Entry{}
	for _, e := range guarantees() {
		if byArea[e.Area()] == nil {
			areas = append(areas, e.Area())
		}
		byArea[e.Area()] = append(byArea[e.Area()], e)
	}
	page := strings.ReplaceAll(introduction, "'", "`")
	for _, area := range areas {
		var rows, bugs string
		for _, e := range byArea[area] {
			rows += guaranteeRow(e)
			bugs += bugRows(e)
		}
		page += "\n## " + area + "\n" + table(rows, "ID", "Claim", "Specs", "Reach", "Required by")
		page += table(bugs, "Guarantee", "Known bug", "Kubelet releases")
	}
	return page
}

func guaranteeRow(e guarantee.Entry) string {
	var specs []string
	for _, spec := range e.Specs {
		name := code(spec.Name)
		if spec.Candidate {
			name += "†"
		}
		if len(spec.Hazards) > 0 {
			name += " (" + guarantee.Words(spec.Hazards) + ")"
		}
		specs = append(specs, name)
	}
	profiles := code(requiredBy(e)...)
	if e.Disputed {
		profiles = "none: upstream disputes it"
	}
	return row(code(e.ID), e.Claim, strings.Join(specs, ", "), code(e.Reach.String()), profiles)
}

func bugRows(e guarantee.Entry) (rows string) {
	for _, bug := range guarantee.Bugs() {
		if bug.Guarantee == e.ID {
			rows += row(code(e.ID), fmt.Sprintf("[%s](%s)", bug.Title, strings.TrimPrefix(bug.Link, "docs/")), releases(bug))
		}
	}
	return rows
}

func releases(bug guarantee.Bug) string {
	with := func(release string, patches []string) string {
		if len(patches) > 0 {
			release += " (also " + strings.Join(patches, ", ") + ")"
		}
		return release
	}
	since, fixed := "from "+with(bug.Since, bug.SincePatches), "fixed in "+with(bug.FixedIn, bug.FixedInPatches)
	switch {
	case bug.Since == "" && bug.FixedIn == "":
		return "all"
	case bug.Since == "":
		return fixed
	case bug.FixedIn == "":
		return since
	}
	return since + ", " + fixed
}

// table returns nothing if there are no rows.
func table(rows string, headings ...string) string {
	if rows == "" {
		return ""
	}
	return "\n" + row(headings...) + strings.Repeat("|---", len(headings)) + "|\n" + rows
}

func row(cells ...string) string {
	line := "|"
	for _, cell := range cells {
		line += " " + strings.ReplaceAll(cell, "|", `\|`) + " |"
	}
	return line + "\n"
}

func code(names ...string) string {
	return "`" + strings.Join(names, "`, `") + "`"
}

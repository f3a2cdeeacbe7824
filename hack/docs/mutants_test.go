package docs_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/selftest/mutant"
)

func TestFaultyBuildsPage(t *testing.T) {
	p := newPage("Faulty builds", "`internal/selftest/mutant`")
	p.paragraph("`make mutants` compiles these %d defects into Kubernetes %s, or into the release that is named. Those marked \"vm\" run on a virtual machine. Each acts only in namespaces that are named after it, so they share a cluster. "+
		"Each must turn its guarantee or invariant to `violated`, and the same specs and scenarios must pass with no defect on.", len(mutant.All()), kubebuild.Version)
	p.paragraph("`make mutants ARGS='NAME…'` picks some, and `no-fault` names the run with none. The reports go to `_artifacts/mutants/`. " +
		"[Measurements](measurements.md#faulty-builds) has the latest result.")
	byArea := map[string][]string{}
	for _, m := range mutant.All() {
		area, _, _ := strings.Cut(m.Guarantee, ".")
		byArea[area] = append(byArea[area], fmt.Sprintf("**%s** (%s) must break %s. %s", m.Name, strings.TrimSpace(m.Component+" "+m.Cluster().String()), code(m.Guarantee), m.Fault))
	}
	for _, area := range slices.Sorted(maps.Keys(byArea)) {
		p.heading(2, area)
		p.list(byArea[area]...)
	}
	p.expect(t, "faulty-builds.md")
}

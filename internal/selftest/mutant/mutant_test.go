package mutant

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/selftest/mutant/inject"
	"github.com/podproof/podproof/reference/lifecycle"
	_ "github.com/podproof/podproof/suites"
)

var components = []string{kubelet, scheduler, controllerManager, apiServer}

func TestEachMutantIsWellFormed(t *testing.T) {
	validName := regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	for _, m := range All() {
		if !validName.MatchString(m.Name) || len(m.Name) > 24 {
			t.Errorf("%q is not a valid name", m.Name)
		}
		if !slices.Contains(components, m.Component) || !strings.HasSuffix(m.Fault, ".") || len(m.edits) == 0 {
			t.Errorf("%s needs a known component, a sentence and an edit", m.Name)
		}
		for _, e := range m.edits {
			if !strings.Contains(e.Code, switchName) {
				t.Errorf("%s has an edit that would act in every namespace: %s", m.Name, e.Code)
			}
		}
		if m.Scenario != "" {
			if _, err := LoadScenario(m.Scenario); err != nil || !slices.ContainsFunc(invariant.All(), func(i invariant.Invariant) bool { return i.ID == m.Guarantee }) {
				t.Errorf("%s needs an invariant, and a scenario that loads: %v", m.Name, err)
			}
			continue
		}
		entry, _ := guarantee.Find(m.Guarantee)
		if !slices.ContainsFunc(entry.Specs, func(s guarantee.Spec) bool { return s.Name == m.Spec }) {
			t.Errorf("%s names %q, which is no spec", m.Name, guarantee.Text(m.Guarantee, m.Spec))
		}
	}
}

func TestANamespaceHasOneFault(t *testing.T) {
	all := All()
	for i, m := range all {
		for j, other := range all {
			if acts := inject.Fault(other.NamespacePrefix()).In(m.NamespacePrefix() + "restart-1234"); acts != (i == j) {
				t.Errorf("%s acts in the namespaces of %s: %t", other.Name, m.Name, acts)
			}
		}
	}
}

func TestEachGuaranteeHasAMutant(t *testing.T) {
	for _, entry := range guarantee.All() {
		// An invariant is judged on the histories of other specs.
		if entry.Area() == "invariant" {
			continue
		}
		if !slices.ContainsFunc(All(), func(m Mutant) bool { return m.Guarantee == entry.ID }) {
			t.Errorf("%s has no mutant", entry.ID)
		}
	}
}

func TestEachEditFindsItsPlaceInThePinnedRelease(t *testing.T) {
	upstream, err := kubebuild.Module{Dir: "."}.Upstream(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	changes, _, err := changesTo("")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := changes.Files(upstream); err != nil {
		t.Error(err)
	}
}

// The compiler would write through a link, into the stock release.
func TestOnlyUnchangedProgramsAreLinked(t *testing.T) {
	stock, faulty := t.TempDir(), t.TempDir()
	for _, name := range append([]string{"etcd"}, components...) {
		if err := os.WriteFile(filepath.Join(stock, name), []byte(name), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := linkUnchanged(stock, faulty, components); err != nil {
		t.Fatal(err)
	}
	if linked, _ := os.ReadDir(faulty); len(linked) != 1 || linked[0].Name() != "etcd" {
		t.Errorf("linked %v, want only etcd", linked)
	}
}

func TestEachGroupOfRulesHasAMutant(t *testing.T) {
	caught := map[string]bool{}
	for _, rule := range lifecycle.Rules() {
		caught[rule.Group] = caught[rule.Group] || slices.ContainsFunc(All(), func(m Mutant) bool { return m.Guarantee == invariant.ID(rule.ID) })
	}
	for group, has := range caught {
		if !has {
			t.Errorf("no mutant breaks a rule of %q", group)
		}
	}
}

package explore

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/scenario"
	"github.com/podproof/podproof/reference/lifecycle"
)

var release = history.Component{Version: "v1.37.2"}

func expectValid(t *testing.T, s scenario.Scenario) {
	t.Helper()
	if _, err := scenario.Load([]string{"-"}, strings.NewReader(s.YAML())); err != nil {
		t.Fatalf("%v in:\n%s", err, s.YAML())
	}
}

func TestASeedGivesTheSameValidScenarios(t *testing.T) {
	seen := map[string]bool{}
	for number := 1; number <= 10; number++ {
		s := Generate(7, number, release)
		expectValid(t, s)
		if seen[s.YAML()] || s.YAML() != Generate(7, number, release).YAML() || s.YAML() == Generate(8, number, release).YAML() {
			t.Errorf("scenario %d does not follow from its seed and number alone", number)
		}
		seen[s.YAML()] = true
		if old := Generate(7, number, history.Component{Version: "v1.30.3"}).YAML(); strings.Contains(old, "restartPolicyRules") {
			t.Errorf("scenario %d has restart rules on 1.30", number)
		}
	}
}

// A seed in a bug report must still give its scenarios, as long as the faults are the same.
func TestASeedGivesTheScenariosThatItDidWhenReleased(t *testing.T) {
	const want = "a3375daeb20b82eb7a6d076dded21bb3d3dede8c181ff52d0805d97b2d7e4fdf"
	var all []byte
	for number := 1; number <= 20; number++ {
		all = append(all, generate(7, number, release, fault.InScenarios()[:5]).YAML()...)
	}
	if got := fmt.Sprintf("%x", sha256.Sum256(all)); got != want {
		t.Errorf("their digest is %s, want %s", got, want)
	}
}

func TestEveryFaultIsExplored(t *testing.T) {
	missing := newCoverage(fault.InScenarios()).faults
	for number := 1; number <= 200 && len(missing) > 0; number++ {
		for _, step := range Generate(1, number, release).Steps {
			missing = slices.DeleteFunc(missing, func(name string) bool { return name == step.Fault })
		}
	}
	if len(missing) > 0 {
		t.Errorf("no scenario has %v; give each a Weight", missing)
	}
}

func TestEveryReductionIsValid(t *testing.T) {
	for i, pod := range podsOf(Generate(1, 1, release))[:8] {
		all := podSubsets(Generate(1, 1, release), pod.Name)
		s := all[len(all)-1]
		ways := append(removals(s, pod.Name), simplifications(s, pod.Name)...)
		for j, way := range ways {
			if j%8 == i {
				expectValid(t, apply(s, way))
			}
		}
		expectValid(t, apply(s, ways...))
		expectValid(t, merge([]scenario.Scenario{s, s}))
	}
}

// faulty stands for a cluster on which a power cut breaks each pod with a liveness probe that is there.
type faulty struct{ bug *guarantee.Bug }

func (f faulty) Try(_ context.Context, _ string, s scenario.Scenario) (*history.History, *report.Report) {
	<-time.After(30 * time.Second)
	var findings []guarantee.Finding
	for i, step := range s.Steps {
		if step.Create != nil && scenario.New(s.Steps[i:]...).HasEffect(lifecycle.CutsPower) &&
			slices.ContainsFunc(step.Create.Containers(), func(c scenario.Container) bool { return c.LivenessProbe != nil }) {
			findings = append(findings, guarantee.Finding{Symptom: "broke", Message: "It broke.", Pod: step.Create.GetName(), Bug: f.bug})
		}
	}
	spec := report.Spec{Verdict: guarantee.Verdict{Cases: []guarantee.CaseVerdict{{Name: "restart-policy", Findings: findings}}}}
	return &history.History{}, &report.Report{Guarantees: []report.Entry{{ID: invariant.ID(lifecycle.RestartPolicy), Invariant: true, Specs: []report.Spec{spec}}}}
}

func (faulty) Discard(string) {}

func TestFindingsAreGroupedAndShrunk(t *testing.T) {
	known := faulty{&guarantee.Bug{ID: "1234", Link: "a link"}}
	for name, tc := range map[string]struct {
		cluster faulty
		strict  bool
		want    string
	}{
		"new":                     {faulty{}, false, "pods: 1, containers: 1, steps: 2; it showed in 3 of 3 replays"},
		"known":                   {known, false, "a known bug: a link"},
		"known with the list off": {known, true, "pods: 1, containers: 1, steps: 2; it showed in 3 of 3 replays"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &Search{Seed: 2, Duration: 6 * time.Minute, Strict: tc.strict, Release: release, Faults: fault.InScenarios()[:5], Cluster: tc.cluster, Explorers: 1, Workers: 8, Log: progress.New(io.Discard)}
				dir := t.TempDir()
				if err := s.Run(t.Context()); err != nil {
					t.Fatal(err)
				}
				summary, err := s.Write(dir, func(file string) string { return "try " + file })
				if err != nil || len(s.groups) != 1 || s.groups[0].pods < 2 || !strings.Contains(summary, tc.want) {
					t.Fatalf("%v; want one group of several pods, with %q, in:\n%s", err, tc.want, summary)
				}
				draft, err := os.ReadFile(filepath.Join(dir, report.FindingsDir, "broke.md"))
				if wanted := !s.groups[0].known; wanted != (err == nil) || wanted && !strings.Contains(string(draft), "livenessProbe") {
					t.Errorf("the draft is %q, %v", draft, err)
				}
			})
		})
	}
}

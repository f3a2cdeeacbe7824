package measure

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
)

func reportOf(result guarantee.Result, bug string) *report.Report {
	spec := report.Spec{Verdict: guarantee.Verdict{Spec: "spec", Result: result}}
	if bug != "" {
		spec.Cases = []guarantee.CaseVerdict{{Findings: []guarantee.Finding{{Bug: &guarantee.Bug{ID: bug}}}}}
	}
	return &report.Report{Guarantees: []report.Entry{{ID: "area.id", Result: result, Specs: []report.Spec{spec}}}}
}

func besideOneThatHeld(rep *report.Report) *report.Report {
	other := reportOf(guarantee.Held, "").Guarantees[0]
	other.ID = "area.other"
	return &report.Report{Guarantees: append([]report.Entry{other}, rep.Guarantees...)}
}

// breaking returns a report with two invariants, which show these bugs.
func breaking(first, second string) *report.Report {
	rep := reportOf(guarantee.Held, "")
	for id, bug := range map[string]string{"invariant.first": first, "invariant.second": second} {
		e := reportOf(map[bool]guarantee.Result{true: guarantee.Held, false: guarantee.KnownBug}[bug == ""], bug).Guarantees[0]
		e.ID, e.Invariant = id, true
		rep.Guarantees = append(rep.Guarantees, e)
	}
	return rep
}

func TestWhatFailsASoak(t *testing.T) {
	held, bug := reportOf(guarantee.Held, ""), reportOf(guarantee.KnownBug, "142305")
	violated, inconclusive := reportOf(guarantee.Violated, ""), reportOf(guarantee.Inconclusive, "")
	absent := reportOf(guarantee.NotApplicable, "")
	for name, tc := range map[string]struct {
		first, now *report.Report
		loaded     bool
		want       string
	}{
		"the same results":         {bug, bug, false, ""},
		"a bug that went away":     {bug, held, false, "is held, and was known-bug 142305"},
		"a race that showed":       {held, reportOf(guarantee.KnownBug, "135795"), false, ""},
		"another bug":              {bug, reportOf(guarantee.KnownBug, "141155"), true, "is known-bug 141155"},
		"the other invariant":      {breaking("141155", ""), breaking("", "141155"), false, ""},
		"neither invariant":        {breaking("141155", ""), breaking("", ""), false, "invariants is held, and was known-bug 141155"},
		"the same violation":       {violated, violated, false, "is violated"},
		"a violation under load":   {held, violated, true, "is violated"},
		"inconclusive when idle":   {held, inconclusive, false, "is inconclusive"},
		"inconclusive under load":  {besideOneThatHeld(held), besideOneThatHeld(inconclusive), true, ""},
		"all inconclusive":         {held, inconclusive, true, "no guarantee was exercised"},
		"a violation, cut short":   {held, &report.Report{Guarantees: violated.Guarantees, Problems: []string{"cut short"}}, true, "is violated"},
		"a spec that did not run":  {held, &report.Report{}, true, "area.id spec did not run"},
		"nothing exercised, twice": {absent, absent, false, "no guarantee was exercised"},
		"a set-up that had failed": {held, &report.Report{Problems: []string{"set-up failed"}}, true, "set-up failed"},
	} {
		t.Run(name, func(t *testing.T) {
			var got tally
			got.add(tc.now, results(tc.first), tc.loaded)
			if said := strings.Join(got.failures, "\n"); (said == "") != (tc.want == "") || !strings.Contains(said, tc.want) {
				t.Errorf("the failures are %q, want %q", said, tc.want)
			}
		})
	}
}

func TestASpecThatDoesNotApplyIsNoSpecRun(t *testing.T) {
	rep := besideOneThatHeld(reportOf(guarantee.NotApplicable, ""))
	var got tally
	if got.add(rep, results(rep), false); got.specs != 1 || len(got.failures) > 0 {
		t.Errorf("got %+v, want one spec run and no failure", got)
	}
}

// TestMain makes the test binary, which a soak takes for podproof, one that panics, or refuses its flags.
func TestMain(m *testing.M) {
	switch {
	case !slices.Contains(os.Args, "--shuffle"):
		m.Run()
	case slices.Contains(os.Args, "--bad-flag"):
		os.Exit(report.ExitUsage)
	default:
		_ = os.Stderr.Close()
		panic("a bug in podproof")
	}
}

func TestACrashIsAFailureThatResumingKeeps(t *testing.T) {
	dir := t.TempDir()
	if _, err := soakOnce(t.Context(), dir, false, []string{"--bad-flag"}); err == nil {
		t.Error("a bad flag was counted as a run")
	}
	for _, args := range [][]string{nil, {"--bad-flag"}} {
		if rep, err := soakOnce(t.Context(), dir, false, args); err != nil || !strings.Contains(strings.Join(rep.Problems, ""), "crashed") {
			t.Errorf("with %v, got %+v and %v; want the crash as the run's problem", args, rep, err)
		}
	}
}

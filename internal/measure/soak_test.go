package measure

import (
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

// breaking returns a report with two invariants, which show these bugs.
func breaking(first, second string) *report.Report {
	rep := &report.Report{}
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
		"inconclusive under load":  {held, inconclusive, true, ""},
		"a spec that did not run":  {held, &report.Report{}, true, "area.id spec did not run"},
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

func TestTheTableSaysWhichTargetsWereMissed(t *testing.T) {
	table := Figures{FullSeconds: 301, GateSeconds: 200, SpeedupVsSerial: 2.9}.table()
	for _, want := range []string{"| 301.0 s | 300 s | no |", "| 200.0 s | 240 s | yes |", "| 2.9 times | 3 times | no |"} {
		if !strings.Contains(table, want) || strings.Contains(table, "upstream") {
			t.Errorf("want %q, and no row for what was not measured, in:\n%s", want, table)
		}
	}
}

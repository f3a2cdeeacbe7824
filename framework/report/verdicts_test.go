package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/podproof/podproof/framework/application"
	"github.com/podproof/podproof/framework/guarantee"
)

func expectVerdict(t *testing.T, r *Report, code int, words string) {
	t.Helper()
	if _, why := r.Conclusion(); r.ExitCode() != code || !strings.Contains(why, words) {
		t.Errorf("got exit code %d and %q, want %d and %q", r.ExitCode(), why, code, words)
	}
	if suite := parseJUnit(t, *r); (suite.Failures+suite.Errors == 0) != (code == ExitOK) {
		t.Errorf("with %q, JUnit has %d failures and %d errors", words, suite.Failures, suite.Errors)
	}
}

func TestAnApplicationFailsARunOnlyByALimit(t *testing.T) {
	with := func(limited bool, outcomes ...application.Outcome) *Report {
		r := runWith("")
		r.Application = &application.Verdict{Limited: limited, Outcomes: outcomes}
		return r
	}
	down := application.Outcome{Fault: "power-cut", Subject: "Pod @db`", Result: application.NotRecovered}
	expectVerdict(t, with(false, down), ExitOK, "But Pod db did not recover after power-cut.")
	worse := with(false, down)
	worse.CompareWith(with(false))
	expectVerdict(t, worse, ExitViolated, "a symptom that the baseline does not have")
	down.Breaks = "--require-recovery"
	expectVerdict(t, with(true, down), ExitViolated, "fails --require-recovery: Pod db did not recover")
	expectVerdict(t, with(true), ExitNoVerdict, "could not be measured")
	expectVerdict(t, with(true, application.Outcome{Fault: "power-cut", Result: application.Recovered}), ExitOK, "held.")
}

func TestAChangeThatNeverRanIsInTheVerdictsLine(t *testing.T) {
	ran, never := ChangedLines{File: "a/b.go", Function: "f", Count: 2, RanUnder: []string{"a.steady"}}, ChangedLines{File: "a/b.go", Function: "T.g", Count: 1}
	with := func(required bool, lines ...ChangedLines) *Report {
		r := runWith("")
		r.Coverage = &Coverage{Required: required, Lines: lines}
		return r
	}
	expectVerdict(t, with(true, ran), ExitOK, "2 of 2 changed lines ran")
	expectVerdict(t, with(false, ran, never), ExitOK, "NOT EXERCISED: the change to T.g in b.go never ran")
	expectVerdict(t, with(true, ran, never), ExitNoVerdict, "NOT EXERCISED")
	expectVerdict(t, with(true), ExitNoVerdict, "NOT EXERCISED")
}

func TestAFocusedRunIsComparedOnWhatItSelected(t *testing.T) {
	r := runWith("")
	r.Focused = true
	r.CompareWith(runWith("held"))
	if expectVerdict(t, r, ExitOK, "Nothing is worse"); r.Baseline.NotCompared != 1 {
		t.Errorf("%d specs are not compared", r.Baseline.NotCompared)
	}
}

func TestTheSummaryNamesEveryFailureFirst(t *testing.T) {
	var specs []Spec
	for i := range 300 {
		s := outcome(fmt.Sprintf("area.guarantee-%d", i), "broken")
		s.Cases[0].Findings[0].Message = strings.Repeat("A long account. ", 30)
		specs = append(specs, s)
	}
	page := New(specs).markdown()
	list, _, _ := strings.Cut(page, "###")
	if count := strings.Count(list, "violated      area.guarantee-"); count != len(specs) || len(page) > 65_536 {
		t.Errorf("it names %d failures, in %d characters", count, len(page))
	}
}

func TestAFindingGetsTheKubeletsLinesForItsPodAndMoment(t *testing.T) {
	s := outcome("a.b", "broken")
	s.Cases[0].Findings[0] = guarantee.Finding{Pod: "web", Line: 7}
	s.namespace, s.times = "ns", map[int]time.Time{7: time.Date(2027, 1, 1, 0, 1, 0, 0, time.UTC)}
	journal := ""
	for _, line := range [][2]string{{"00:10", "web"}, {"00:58", "web-2"}, {"00:59", "web"}, {"01:09", "web"}} {
		journal += fmt.Sprintf(`2027-01-01T00:%s.000000+00:00 node kubelet[1]: I0101 00:00:00.1  1 a.go:1] "Killing" pod="ns/%s" grace=2`+"\n", line[0], line[1])
	}
	s.AddKubeletLog(journal)
	if diff := cmp.Diff([]string{`  -1.0s  a.go:1] "Killing" grace=2`}, s.Findings()[0].KubeletLog); diff != "" {
		t.Error(diff)
	}
}

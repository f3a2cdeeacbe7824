package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/podproof/podproof/framework/guarantee"
)

// outcome makes up a spec from words: a result, or symptoms, with "!BUG" after one that a bug explains.
func outcome(id, words string) Spec {
	s := Spec{id: id, Verdict: guarantee.Verdict{Spec: "spec", Result: guarantee.Result(words)}}
	if s.Result == guarantee.Inconclusive || s.Result == guarantee.NotApplicable {
		return s
	}
	c := guarantee.CaseVerdict{Name: "case", Result: guarantee.Held}
	for word := range strings.FieldsSeq(strings.TrimPrefix(words, "held")) {
		symptom, bug, known := strings.Cut(word, "!")
		finding, result := guarantee.Finding{Symptom: symptom, Message: "``` @everyone"}, guarantee.Violated
		if known {
			finding.Bug, result = &guarantee.Bug{ID: bug}, guarantee.KnownBug
		}
		c.Findings, c.Result = append(c.Findings, finding), guarantee.Worse(c.Result, result)
	}
	s.Cases, s.Result = []guarantee.CaseVerdict{c}, c.Result
	return s
}

func runWith(words string) *Report {
	specs := []Spec{outcome("a.steady", "held")}
	if words != "" {
		specs = append(specs, outcome("a.changing", words))
	}
	return New(specs)
}

func kinds(changes []Change) string {
	var all []string
	for _, c := range changes {
		all = append(all, string(c.Kind))
	}
	return strings.Join(all, " ")
}

func TestOnlyWhatGotWorseFails(t *testing.T) {
	for _, tc := range []struct {
		before, after, worse, better string
		code                         int
	}{
		{"held", "held", "", "", 0},
		{"x", "x", "", "", 0},
		{"inconclusive", "inconclusive", "", "", 0},
		{"x", "held", "", "symptom-gone", 0},
		{"not-applicable", "held", "", "now-runs", 0},
		{"", "x!1", "", "now-runs", 0},
		{"held", "x!135795", "", "", 0},
		{"held", "x", "new-symptom", "", 1},
		{"held", "x!1", "new-symptom", "", 1},
		{"x", "x y", "new-symptom", "", 1},
		{"x", "y", "new-symptom", "symptom-gone", 1},
		{"x!1", "x", "new-symptom", "", 1},
		{"", "x", "new-symptom", "now-runs", 1},
		{"held", "", "no-longer-runs", "", 1},
		{"x", "not-applicable", "no-longer-runs", "", 1},
		{"x", "inconclusive", "now-inconclusive", "", 3},
	} {
		rep := runWith(tc.after)
		rep.CompareWith(runWith(tc.before))
		junit, err := rep.junit()
		if err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprint(kinds(rep.Baseline.Worse), "/", kinds(rep.Baseline.Better), "/", rep.ExitCode(), "/", strings.Contains(string(junit), "<failure"))
		if want := fmt.Sprint(tc.worse, "/", tc.better, "/", tc.code, "/", tc.code != 0); got != want {
			t.Errorf("from %q to %q: worse/better/exit/JUnit fails is %s, want %s", tc.before, tc.after, got, want)
		}
	}
}

func TestAShardAnswersOnlyForItsOwnSpecs(t *testing.T) {
	rep := runWith("")
	rep.Shard = &Shard{Index: 1, Count: 2}
	if rep.CompareWith(runWith("held")); rep.ExitCode() != ExitOK {
		t.Errorf("it is worse by %v", rep.Baseline.Worse)
	}
}

func TestABaselineDoesNotExcuseARunThatWasCutShort(t *testing.T) {
	rep := runWith("held")
	rep.Problems = []string{"cut short"}
	if rep.CompareWith(runWith("held")); rep.ExitCode() != ExitNoVerdict {
		t.Errorf("it exits %d", rep.ExitCode())
	}
}

func TestMarkdownKeepsAClustersWordsInCodeBlocks(t *testing.T) {
	rep := runWith("x")
	rep.CompareWith(runWith("held"))
	fence, mentions := "", 0
	for line := range strings.Lines(rep.markdown()) {
		switch ticks := line[:len(line)-len(strings.TrimLeft(line, "`"))]; {
		case ticks != "" && fence == "":
			fence = ticks
		case ticks != "" && len(ticks) >= len(fence):
			fence = ""
		case strings.Contains(line, "@everyone"):
			if mentions++; len(fence) <= 3 {
				t.Errorf("%q is behind the fence %q", line, fence)
			}
		}
	}
	if mentions != 3 || len(Block("", strings.Repeat("line\n", 1<<20))) > 2*blockLimit {
		t.Errorf("the finding is shown %d times, or a long block is not cut", mentions)
	}
}

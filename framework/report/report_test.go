package report

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/onsi/ginkgo/v2/reporters"

	"github.com/podproof/podproof/framework/guarantee"
)

var bugs = []guarantee.Bug{{ID: "1", Link: "https://example.com/1"}}

func entry(result guarantee.Result) Entry {
	e := Entry{ID: "area." + string(result), Result: result}
	if result == guarantee.KnownBug {
		e.KnownBugs = bugs
	}
	return e
}

func rule(result guarantee.Result) Entry {
	e := entry(result)
	e.Invariant = true
	return e
}

func of(entries ...Entry) Report { return Report{Guarantees: entries} }

func strict(r Report) Report {
	r.Strict = true
	return r
}

func TestExitCodes(t *testing.T) {
	held := entry(guarantee.Held)
	for name, test := range map[string]struct {
		report Report
		want   int
	}{
		"held":                          {of(held, entry(guarantee.NotApplicable)), 0},
		"a known bug":                   {of(entry(guarantee.KnownBug)), 0},
		"a known bug, strictly":         {strict(of(entry(guarantee.KnownBug))), 1},
		"violated outranks no verdict":  {of(entry(guarantee.Violated), entry(guarantee.Inconclusive)), 1},
		"inconclusive":                  {of(held, entry(guarantee.Inconclusive)), 3},
		"nothing":                       {of(), 3},
		"nothing applies":               {of(entry(guarantee.NotApplicable)), 3},
		"a problem":                     {Report{Guarantees: []Entry{held}, Problems: []string{"cut short"}}, 3},
		"an unexercised invariant":      {of(held, rule(guarantee.NotApplicable)), 0},
		"only invariants":               {of(entry(guarantee.NotApplicable), rule(guarantee.Held), rule(guarantee.KnownBug)), 3},
		"a violated invariant":          {of(held, rule(guarantee.Violated)), 1},
		"an invariant's bug, strictly":  {strict(of(held, rule(guarantee.KnownBug))), 1},
		"an invariant's bug, leniently": {of(held, rule(guarantee.KnownBug)), 0},
	} {
		if got := test.report.ExitCode(); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}

func parseJUnit(t *testing.T, r Report) reporters.JUnitTestSuite {
	t.Helper()
	content, err := r.junit()
	if err != nil {
		t.Fatal(err)
	}
	var suites reporters.JUnitTestSuites
	if err := xml.Unmarshal(content, &suites); err != nil {
		t.Fatal(err)
	}
	return suites.TestSuites[0]
}

func TestOnlyHeldPassesInJUnit(t *testing.T) {
	r := of(entry(guarantee.Held), rule(guarantee.Violated), entry(guarantee.Inconclusive), entry(guarantee.KnownBug), rule(guarantee.NotApplicable))
	r.Problems = []string{"cut short"}
	counts := func(s reporters.JUnitTestSuite) [4]int { return [4]int{s.Tests, s.Failures, s.Errors, s.Skipped} }
	if got, want := counts(parseJUnit(t, r)), [4]int{6, 1, 2, 2}; got != want {
		t.Errorf("tests, failures, errors and skips are %v, want %v", got, want)
	}
	if got, want := counts(parseJUnit(t, strict(r))), [4]int{6, 2, 2, 1}; got != want {
		t.Errorf("with --strict they are %v, want %v", got, want)
	}
}

func TestWordsFromAClusterStayText(t *testing.T) {
	const words = "</failure>\x1b[2J\u009b\x00\r\nOK (exit 0)"
	e := entry(guarantee.Violated)
	e.Specs = []Spec{{Verdict: guarantee.Verdict{Cases: []guarantee.CaseVerdict{{
		Name: words, Findings: []guarantee.Finding{{Message: words, Evidence: []string{words}}},
	}}}}}
	r := of(e)
	if summary := r.Summary(""); strings.ContainsAny(summary, "\x1b\u009b\x00\r") || strings.Contains(summary, "\nOK") {
		t.Errorf("the summary is %q", summary)
	}
	if got := parseJUnit(t, r).TestCases[0].Failure.Description; strings.Count(got, "</failure>") != 3 {
		t.Errorf("the failure is %q", got)
	}
}

func TestAKnownBugIsNotGivenAsTheCauseOfAViolation(t *testing.T) {
	for result, want := range map[guarantee.Result]bool{guarantee.Violated: true, guarantee.Inconclusive: true, guarantee.KnownBug: false} {
		e := entry(result)
		e.KnownBugs = bugs
		r := of(e)
		if summary := r.Summary(""); !strings.Contains(summary, bugs[0].Link) || strings.Contains(summary, "not the cause") != want {
			t.Errorf("the summary of a result of %s is %q", result, summary)
		}
	}
}

func TestInvariantsAreTalliedApart(t *testing.T) {
	r := of(entry(guarantee.Held), rule(guarantee.Held), rule(guarantee.Held), rule(guarantee.NotApplicable))
	r.Kubernetes = "v1.37.2"
	want := "\nKubernetes v1.37.2: 1 held\nInvariants: 2 held, 1 not-applicable\nOK (exit 0). Every guarantee that was exercised held.\n"
	if diff := cmp.Diff(want, r.Summary("")); diff != "" {
		t.Error(diff)
	}
}

// Never regenerate the sample: it stands for the files that users have kept.
func TestFormat1StillOpensWhole(t *testing.T) {
	const file = "testdata/format-1.json"
	r, err := ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	want, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	got, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	// Fields may be added within a format, so the lines need only come back in order.
	rest, found := string(got), false
	for line := range strings.Lines(string(want)) {
		if _, rest, found = strings.Cut(rest, strings.TrimRight(line, ",\n")); !found {
			t.Fatalf("reading lost or changed %s", line)
		}
	}
	if code := r.ExitCode(); code != ExitViolated {
		t.Errorf("its exit code is now %d", code)
	}
}

func TestOtherFormatsAreRefused(t *testing.T) {
	for _, content := range []string{`{"formatVersion": 2}`, `{}`, `{"formatVersion": 1`} {
		file := filepath.Join(t.TempDir(), JSONFile)
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadFile(file); err == nil || !strings.Contains(err.Error(), file) {
			t.Errorf("%s: got %v", content, err)
		}
	}
}

func TestMarkdownLinksLeadSomewhere(t *testing.T) {
	e := entry(guarantee.KnownBug)
	e.KnownBugs = append(guarantee.Bugs(), guarantee.Bug{ID: "unlisted", Title: "@everyone", Link: "https://example.com"})
	r := of(e)
	page := r.markdown()
	var prose string
	for i, part := range strings.Split(page, "```") {
		if i%2 == 0 {
			prose += part
		}
	}
	for _, bug := range guarantee.Bugs() {
		if upstream := strings.HasPrefix(bug.Link, "https://"); !strings.Contains(prose, bug.Title) || strings.Contains(prose, "]("+bug.Link+")") != upstream {
			t.Errorf("bug %s is not named, or its link is dead", bug.ID)
		}
	}
	if strings.Contains(page, ".md#") || strings.Contains(prose, "@everyone") {
		t.Errorf("it has a link into podproof's checkout, or words from a file:\n%s", page)
	}
}

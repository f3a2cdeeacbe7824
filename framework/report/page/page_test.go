package page

import (
	"encoding/json"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
)

func expectEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if d := cmp.Diff(want, got); d != "" {
		t.Errorf("%s (-want +got):\n%s", what, d)
	}
}

func expectContains(t *testing.T, page string, parts ...string) {
	t.Helper()
	page = html.UnescapeString(page)
	for _, part := range parts {
		if !strings.Contains(page, part) {
			t.Errorf("the page lacks %q", part)
		}
	}
}

// captures returns the first group of each match.
func captures(pattern, text string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

const timelineJSON = `<script type="application/json"[^>]*>(.*?)</script>`

func TestVerdict(t *testing.T) {
	held := outcome("a.held", guarantee.Held, "")
	bug := outcome("a.bug", guarantee.KnownBug, "", guarantee.Finding{Bug: &guarantee.Bug{}})
	broken := report.Entry{ID: "invariant.x", Invariant: true, Result: guarantee.Violated}
	for want, rep := range map[string]report.Report{
		"OK: Every guarantee that was exercised held.":                        {Guarantees: []report.Entry{held}},
		"OK: Nothing broke but known upstream bugs; --strict fails on those.": {Guarantees: []report.Entry{bug}},
		"Failed: --strict counts known bugs as failures.":                     {Guarantees: []report.Entry{bug}, Strict: true},
		"Failed: A guarantee was violated.":                                   {Guarantees: []report.Entry{broken, outcome("a.b", guarantee.Violated, "")}},
		"Failed: An invariant was violated.":                                  {Guarantees: []report.Entry{broken, held}},
		"No verdict: Not everything could be exercised.":                      {Guarantees: []report.Entry{held}, Problems: []string{"cut short"}},
		"No verdict: No guarantee was exercised.":                             {},
	} {
		page := (&run{rep, t.TempDir()}).html(t)
		word, sentence, _ := strings.Cut(want, ": ")
		expectEqual(t, "heading", captures(`<h1.*"word">(.*)</h1>`, page), []string{word + "</span> " + sentence})
		expectContains(t, page, rep.Problems...)
	}
}

func TestFailuresComeFirstAndTheCandidateApart(t *testing.T) {
	r := mixedRun(t)
	for _, result := range []guarantee.Result{guarantee.Held, guarantee.Violated} {
		e := outcome("priority."+string(result), result, "")
		e.CandidateOnly = true
		r.Guarantees = append(r.Guarantees, e)
	}
	r.Guarantees = append(r.Guarantees, report.Entry{ID: "invariant.fine", Invariant: true, Result: guarantee.Held})
	page := r.html(t)
	expectEqual(t, "headings", captures(`<h[23]>(.*?)</h`, page), []string{
		"What failed", "invariant.restart-count",
		"What failed on the candidate kubelet", "priority.violated",
		"What could not be exercised", "reboot.unsure",
		"Known upstream bugs", "reboot.bug",
		"Guarantees", "restart.held", "restart.elsewhere",
		"Invariants", "invariant.fine",
		"Priority gates, on the candidate kubelet", "priority.held",
	})
	expectEqual(t, "unfolded", captures(`id="([^"]*)"[^>]* open>`, page), []string{"invariant.restart-count"})
	expectEqual(t, "tallies", captures(`>(\d+ [a-z-]+)</span> `, page), []string{
		"1 inconclusive", "1 known-bug", "1 held", "1 not-applicable", "1 violated", "1 held", "1 violated", "1 held",
	})

	r.Strict = true
	expectEqual(t, "first headings with --strict", captures(`<h[23]>(.*?)</h`, r.html(t))[:3], []string{"What failed", "invariant.restart-count", "reboot.bug"})
}

func TestAFailureReadsLikeABugReport(t *testing.T) {
	upstream := guarantee.Finding{Message: "known", Bug: &guarantee.Bug{ID: "1", Link: "https://bugs.example/1"}}
	ours := guarantee.Finding{Message: "ours", Bug: &guarantee.Bug{ID: "2", Link: "docs/findings.md#flap"}}
	unknown := guarantee.Finding{Message: "new", Evidence: []string{"  before", "> the break"}}
	e := outcome("restart.x", guarantee.Violated, "", upstream, ours, upstream, unknown)
	e.Specs[0].SimulatedFaults = []string{"power-cut"}
	page := newRun(t, e).html(t)
	expectEqual(t, "messages", captures(`"message">(.*?)<`, page), []string{"new", "known", "ours", "known"})
	expectContains(t, page, `<div class="breaking">> the break</div>`, "podproof run --focus restart.x",
		`<a href="https://bugs.example/1"`, "<code>docs/findings.md#flap</code>", "Simulated faults:</b> power-cut.", "1 more")
	expectEqual(t, "links into the repository", captures(`href="(docs.*?)"`, page), nil)
}

func TestAnInvariantPointsIntoAnotherSpecsHistory(t *testing.T) {
	page := mixedRun(t).html(t)
	expectEqual(t, "copies of the history", len(captures(timelineJSON, page)), 1)
	expectEqual(t, "the first command", html.UnescapeString(captures(`"command">(.*?)<`, page)[0]), "podproof run --focus restart.held")
	expectContains(t, page, "42 checks", `broke in this history: <a href="#invariant.restart-count`)
}

func TestABadHistoryDoesNotStopThePage(t *testing.T) {
	s := newHistory("a.b", "only")
	s.pod("early")
	s.pod("late")
	whole := string(s.end(t))
	cut, _, _ := strings.Cut(whole, "late")
	absolute := filepath.Join(t.TempDir(), "absolute.jsonl")
	must(t, os.WriteFile(absolute, []byte(whole), 0o644))
	for _, c := range []struct {
		path, content, says string
		pods                []string
	}{
		{path: absolute, pods: []string{"early", "late"}},
		{path: "missing", says: "could not be read: no such file or directory"},
		{path: ".", says: "could not be read: is a directory"},
		{path: "cut", content: cut, says: "as far as it could be read: line 3: the history is cut short", pods: []string{"early"}},
		{path: "damaged", content: "not JSON\n", says: "could not be read: line 1: the history is damaged"},
		{path: "newer", content: `{"formatVersion":99}` + "\n", says: "in a newer format"},
	} {
		t.Run(filepath.Base(c.path), func(t *testing.T) {
			r := newRun(t, outcome("a.b", guarantee.Violated, c.path, guarantee.Finding{Message: "it broke", Line: 3}))
			if c.content != "" {
				r.store(t, c.path, []byte(c.content))
			}
			page := r.html(t)
			expectContains(t, page, "it broke", c.says)
			expectEqual(t, "a notice", strings.Contains(page, "notice unread"), c.says != "")
			expectEqual(t, "the folder's path is on the page", strings.Contains(page, r.dir), false)
			expectEqual(t, "pods", captures(`"name":"(early|late)"`, page), c.pods)
		})
	}
}

func TestHostileNamesStayText(t *testing.T) {
	page := hostileRun(t).html(t)
	for markup, want := range map[string]int{"<img": 0, "<!--": 0, "<script": 2, "</script": 2, "</svg": 1, `href="javascript`: 0} {
		expectEqual(t, "occurrences of "+markup, strings.Count(page, markup), want)
	}
	expectEqual(t, "message", html.UnescapeString(captures(`"message">(.*?)<`, page)[0]), hostile)
	expectEqual(t, "commands", len(captures(`"command">(.*?pwned)`, page)), 0)
	var data timeline
	must(t, json.Unmarshal([]byte(captures(timelineJSON, page)[0]), &data))
	expectEqual(t, "the pod's name", data.Pods[1].Name, hostile)
}

func TestThePolicyAllowsOnlyThePagesOwnCode(t *testing.T) {
	page := mixedRun(t).html(t)
	got := html.UnescapeString(captures(`"Content-Security-Policy" content="(.*?)"`, page)[0])
	expectEqual(t, "policy", got, policy(captures(`(?s)<style>(.*?)</style>`, page)[0], captures(`(?s)"module">(.*?)</script>`, page)[0]))
	expectContains(t, got, "default-src 'none'")
	expectEqual(t, "references to other files", captures(`(src=|<link|url\(|@import)`, page), nil)
}

func TestWriteReportsAFileItCannotWrite(t *testing.T) {
	if err := Write(filepath.Join(t.TempDir(), "missing", "report.html"), &report.Report{}, ""); !os.IsNotExist(err) {
		t.Errorf("got %v, want an error for the missing folder", err)
	}
}

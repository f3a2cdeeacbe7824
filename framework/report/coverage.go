package report

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Coverage says which lines of a change the kubelet ran.
type Coverage struct {
	// Since is the ref that the checkout was compared with.
	Since string `json:"since"`
	// Required makes a run with changed code that never ran have no verdict.
	Required bool `json:"required,omitempty"`
	// OnlyRelevant is set if the specs were chosen by the changed files.
	OnlyRelevant bool           `json:"onlyRelevant,omitempty"`
	Lines        []ChangedLines `json:"lines"`
	// NotMeasured are the changed files that are not in the kubelet, and the lines that are in no function.
	NotMeasured []string `json:"notMeasured,omitempty"`
}

// ChangedLines are lines that run together.
type ChangedLines struct {
	File     string `json:"file"`
	Function string `json:"function"`
	From     int    `json:"from"`
	To       int    `json:"to"`
	// Count leaves out those with no code.
	Count int `json:"count"`
	// RanUnder are the guarantees in whose specs they ran, as far as those have a verdict.
	RanUnder []string `json:"ranUnder"`
}

// Add takes in what ran in another shard of the same run.
func (c *Coverage) Add(other Coverage) {
	for i := range min(len(c.Lines), len(other.Lines)) {
		c.Lines[i].RanUnder = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Lines[i].RanUnder, other.Lines[i].RanUnder))))
	}
}

// neverRan names the functions of which no changed line ran.
func (c *Coverage) neverRan() (functions []string) {
	for _, l := range c.Lines {
		if !slices.ContainsFunc(c.Lines, func(o ChangedLines) bool { return o.File == l.File && o.Function == l.Function && len(o.RanUnder) > 0 }) {
			functions = appendNew(functions, notInCode.ReplaceAllString(fmt.Sprintf("%s in %s", cmp.Or(l.Function, "a function literal"), path.Base(l.File)), ""))
		}
	}
	return functions
}

var notInCode = regexp.MustCompile(`[^\w .-]`)

func (c *Coverage) counts() (ran, all int) {
	for _, l := range c.Lines {
		if all += l.Count; len(l.RanUnder) > 0 {
			ran += l.Count
		}
	}
	return ran, all
}

// withCoverage adds to a verdict how much of the change it is about.
func (r *Report) withCoverage(code int, why string) (int, string) {
	c := r.Coverage
	if c == nil {
		return code, why
	}
	ran, all := c.counts()
	never := c.neverRan()
	switch {
	case all == 0:
		why += " The change was NOT EXERCISED as far as coverage can tell: it has no line in a function of the kubelet."
	case len(never) > 0:
		why += fmt.Sprintf(" NOT EXERCISED: the change to %s never ran. %d of %d changed lines did.", strings.Join(atMost(never), ", "), ran, all)
	default:
		why += fmt.Sprintf(" %d of %d changed lines ran.", ran, all)
	}
	if c.Required && code == ExitOK && (all == 0 || len(never) > 0) {
		code = ExitNoVerdict
	}
	return code, why
}

// CoverageRows returns a row for each group of changed lines, those that never ran first: a result, a place, and any guarantees.
func (r *Report) CoverageRows() (rows [][3]string) {
	if r.Coverage == nil {
		return nil
	}
	for _, l := range slices.SortedStableFunc(slices.Values(r.Coverage.Lines), func(a, b ChangedLines) int { return min(len(a.RanUnder), 1) - min(len(b.RanUnder), 1) }) {
		place := strings.TrimSuffix(fmt.Sprintf("%s:%d-%d", l.File, l.From, l.To), fmt.Sprint("-", l.From)) + " " + l.Function
		if len(l.RanUnder) == 0 {
			rows = append(rows, [3]string{"never ran", place})
		} else {
			rows = append(rows, [3]string{"ran", place, "under " + strings.Join(atMost(l.RanUnder), ", ")})
		}
	}
	for _, place := range r.Coverage.NotMeasured {
		rows = append(rows, [3]string{"not measured", place})
	}
	return rows
}

func (r *Report) describeCoverage(t *text) {
	for _, row := range r.CoverageRows() {
		t.line("%-14s  %s", row[0], strings.TrimSuffix(row[1]+": "+row[2], ": "))
	}
}

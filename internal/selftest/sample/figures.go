package sample

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// FormatVersion is that of mutants.json.
const FormatVersion = 1

// Result is what came of a mutation.
type Result string

// A mutation is caught only by a violation. One that no spec runs is not tried.
const (
	Caught     Result = "caught"
	Survived   Result = "survived"
	NotReached Result = "not_reached"
)

// Figures is mutants.json.
type Figures struct {
	FormatVersion int    `json:"formatVersion"`
	Kubernetes    string `json:"kubernetes"`
	Seed          uint64 `json:"seed"`
	Counts
	// Visible counts only the mutations that the labels say a user could see.
	Visible   *Counts           `json:"visible,omitempty"`
	Packages  map[string]Counts `json:"packages"`
	Mutations []Outcome         `json:"mutations"`
}

// Counts are of some mutations.
type Counts struct {
	Caught     int `json:"caught"`
	Survived   int `json:"survived"`
	NotReached int `json:"not_reached"`
	// Interval is Wilson's, at 95%, for the share of them all that is caught.
	Interval [2]float64 `json:"interval"`
	// StatementCoverage is the share of their packages' statements that the specs run.
	StatementCoverage float64 `json:"statementCoverage,omitempty"`
}

// Outcome is what came of one mutation.
type Outcome struct {
	Mutation
	Result Result `json:"result"`
	// Visible is its label, if it has one.
	Visible *bool `json:"visible,omitempty"`
	// Specs are those that were tried, each with its result.
	Specs []string `json:"specs,omitempty"`
	// Finding is the one that caught it.
	Finding string `json:"finding,omitempty"`
}

func count(outcomes []Outcome, match func(Outcome) bool) (c Counts) {
	for _, o := range outcomes {
		if match(o) {
			*map[Result]*int{Caught: &c.Caught, Survived: &c.Survived, NotReached: &c.NotReached}[o.Result]++
		}
	}
	c.Interval = wilson(c.Caught, c.all())
	return c
}

func (c Counts) all() int { return c.Caught + c.Survived + c.NotReached }

func wilson(hits, trials int) [2]float64 {
	const z = 1.96
	if trials == 0 {
		return [2]float64{0, 1}
	}
	n, p := float64(trials), float64(hits)/float64(trials)
	middle, half, scale := p+z*z/(2*n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n)), 1+z*z/n
	return [2]float64{max(0, (middle-half)/scale), min(1, (middle+half)/scale)}
}

func newFigures(outcomes []Outcome, reach *Reach) Figures {
	of := func(part string) Counts {
		c := count(outcomes, func(o Outcome) bool { return part == "" || o.Package == part })
		ran, all := reach.statements(part)
		c.StatementCoverage = float64(ran) / float64(max(all, 1))
		return c
	}
	f := Figures{FormatVersion: FormatVersion, Counts: of(""), Packages: map[string]Counts{}, Mutations: outcomes}
	for _, part := range drawnFrom {
		f.Packages[part] = of(part)
	}
	if slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Visible != nil }) {
		f.Visible = new(count(outcomes, func(o Outcome) bool { return o.Visible != nil && *o.Visible }))
	}
	return f
}

// Table is the Markdown table of the docs.
func (f Figures) Table() string {
	var text strings.Builder
	text.WriteString("| Package | caught | survived | not_reached | Share caught (95% interval) | Statements run |\n|---|---|---|---|---|---|\n")
	row := func(name string, c Counts) {
		share, statements := "", ""
		if c.all() > 0 {
			share = fmt.Sprintf("%.0f%% (%.0f to %.0f)", 100*float64(c.Caught)/float64(c.all()), 100*c.Interval[0], 100*c.Interval[1])
		}
		if c.StatementCoverage > 0 {
			statements = fmt.Sprintf("%.0f%%", 100*c.StatementCoverage)
		}
		_, _ = fmt.Fprintf(&text, "| %s | %d | %d | %d | %s | %s |\n", name, c.Caught, c.Survived, c.NotReached, share, statements)
	}
	for _, part := range slices.Sorted(maps.Keys(f.Packages)) {
		row(part, f.Packages[part])
	}
	row("All", f.Counts)
	if f.Visible != nil {
		row("Those that a user could see", *f.Visible)
	}
	return text.String()
}

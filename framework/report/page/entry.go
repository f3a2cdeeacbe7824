package page

import (
	"cmp"
	"slices"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
)

// kind is what a guarantee is tallied with, as a heading.
type kind string

const (
	stock     kind = "Guarantees"
	invariant kind = "Invariants"
	candidate kind = "Priority gates, on the candidate kubelet"
)

// entry is a guarantee as the page shows it.
type entry struct {
	report.Entry
	Area string
	// Open is set when the page opens with the guarantee unfolded.
	Open bool
	// Again is the command that runs it again.
	Again       string
	Shown       []spec
	StartOrders []*startOrder

	kind   kind
	failed bool
}

// spec is a spec as the page shows it.
type spec struct {
	report.Spec
	Anchor string
	// Findings are unfolded, and More are folded beneath them.
	Findings, More []finding
	Timeline       *timeline
	// Invariants are those that broke in the same history.
	Invariants []link
	// Unread says why the history could not be read whole.
	Unread string
}

type link struct{ Anchor, Text string }

type finding struct {
	guarantee.Finding
	Case string
}

// unfoldedFindings is how many findings of a spec are shown without asking.
const unfoldedFindings = 3

func anchor(e report.Entry, s report.Spec) string {
	return e.ID + "/" + s.Spec
}

func newEntry(from report.Entry, rep *report.Report, histories map[string]*historyView) entry {
	e := entry{Entry: from, Area: guarantee.Guarantee{ID: from.ID}.Area(), kind: stock}
	e.failed = e.Result == guarantee.Violated || rep.Strict && len(e.KnownBugs) > 0
	switch {
	case e.CandidateOnly:
		e.kind = candidate
	case e.Invariant:
		e.kind = invariant
	}
	var focus []string
	if !e.Invariant {
		focus = []string{e.ID}
	}
	for _, s := range from.Specs {
		read := cmp.Or(histories[s.History], &historyView{})
		shown := spec{Spec: s, Anchor: anchor(from, s), Timeline: read.Timeline, Unread: read.problem}
		shown.Findings, shown.More = findings(s)
		if e.Invariant {
			// It has no spec of its own to run, and its cases only repeat its findings.
			focus, shown.Cases = append(focus, read.guarantee), nil
		} else {
			shown.Invariants = read.broken
		}
		e.Shown = append(e.Shown, shown)
		if e.ID == startOrderID && read.startOrder != nil {
			e.StartOrders = append(e.StartOrders, read.startOrder)
		}
	}
	slices.SortStableFunc(e.Shown, func(a, b spec) int { return worstFirst(a.Result, b.Result) })
	e.Again = rep.Again(focus...)
	return e
}

// findings puts those that no known bug explains first. As in the terminal,
// only the first of a case keeps its evidence: the rest mostly follow from it.
func findings(s report.Spec) (unfolded, folded []finding) {
	var all []finding
	for _, known := range []bool{false, true} {
		var later []finding
		for _, c := range s.Cases {
			first := true
			for _, f := range c.Findings {
				switch {
				case (f.Bug != nil) != known:
				case first:
					all, first = append(all, finding{f, c.Name}), false
				default:
					f.Evidence, f.KubeletLog = nil, nil
					later = append(later, finding{f, c.Name})
				}
			}
		}
		all = append(all, later...)
	}
	n := min(len(all), unfoldedFindings)
	return all[:n], all[n:]
}

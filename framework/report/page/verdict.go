package page

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
)

// verdict is the top of the page.
type verdict struct {
	*report.Report
	Word, Sentence string
	// Tone is the result whose colour and sign the verdict takes.
	Tone    guarantee.Result
	Tallies []tally
	// Totals and Areas are the choices of the filters.
	Totals    []count
	Areas     []string
	Simulated []string
}

type tally struct {
	Title  string
	Counts []count
}

type count struct {
	Result guarantee.Result
	N      int
}

func newVerdict(rep *report.Report, entries []entry) verdict {
	v := verdict{Report: rep, Totals: counts(entries)}
	v.Word, v.Sentence = rep.Conclusion()
	v.Tone = map[int]guarantee.Result{
		report.ExitOK: guarantee.Held, report.ExitViolated: guarantee.Violated, report.ExitNoVerdict: guarantee.Inconclusive,
	}[rep.ExitCode()]
	for _, k := range []kind{stock, invariant, candidate} {
		ofKind := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.kind != k })
		if len(ofKind) > 0 {
			v.Tallies = append(v.Tallies, tally{string(k), counts(ofKind)})
		}
	}
	areas, simulated := sets.New[string](), sets.New[string]()
	for _, e := range entries {
		areas.Insert(e.Area)
		for _, s := range e.Specs {
			simulated.Insert(s.SimulatedFaults...)
		}
	}
	v.Areas, v.Simulated = sets.List(areas), sets.List(simulated)
	return v
}

func counts(entries []entry) []count {
	n := map[guarantee.Result]int{}
	for _, e := range entries {
		n[e.Result]++
	}
	var found []count
	for _, result := range guarantee.Results() {
		if n[result] > 0 {
			found = append(found, count{result, n[result]})
		}
	}
	return found
}

package page

import (
	"slices"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
)

// verdict is the top of the page.
type verdict struct {
	Word, Sentence string
	// Tone is the result whose colour and sign the verdict borrows.
	Tone     guarantee.Result
	ExitCode int

	Kubernetes, NodeImage string
	Problems              []string
	Tallies               []tally
	// Totals are the choices of the result filter.
	Totals    []count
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
	v := verdict{
		ExitCode: rep.ExitCode(), Kubernetes: rep.Kubernetes, NodeImage: rep.NodeImage, Problems: rep.Problems,
		Totals: counts(entries),
	}
	v.Word, v.Tone, v.Sentence = conclusion(rep)
	for _, k := range []kind{stock, invariant, candidate} {
		ofKind := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.kind != k })
		if len(ofKind) > 0 {
			v.Tallies = append(v.Tallies, tally{string(k), counts(ofKind)})
		}
	}
	for _, e := range rep.Guarantees {
		for _, s := range e.Specs {
			v.Simulated = append(v.Simulated, s.SimulatedFaults...)
		}
	}
	slices.Sort(v.Simulated)
	v.Simulated = slices.Compact(v.Simulated)
	return v
}

func conclusion(rep *report.Report) (word string, tone guarantee.Result, sentence string) {
	switch code := rep.ExitCode(); {
	case code == report.ExitViolated && rep.Count(guarantee.Violated) == 0:
		return "Failed", guarantee.Violated, "--strict counts known bugs as failures."
	case code == report.ExitViolated && !slices.ContainsFunc(rep.Guarantees, violatedGuarantee):
		return "Failed", guarantee.Violated, "An invariant was violated."
	case code == report.ExitViolated:
		return "Failed", guarantee.Violated, "A guarantee was violated."
	case code == report.ExitNoVerdict && len(rep.Problems)+rep.Count(guarantee.Inconclusive) == 0:
		return "No verdict", guarantee.Inconclusive, "No guarantee was exercised."
	case code == report.ExitNoVerdict:
		return "No verdict", guarantee.Inconclusive, "Not everything could be exercised."
	case rep.Count(guarantee.KnownBug) > 0:
		return "OK", guarantee.Held, "Nothing broke but known upstream bugs; --strict fails on those."
	}
	return "OK", guarantee.Held, "Every guarantee that was exercised held."
}

func violatedGuarantee(e report.Entry) bool {
	return e.Result == guarantee.Violated && !e.Invariant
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

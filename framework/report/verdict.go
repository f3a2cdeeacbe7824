package report

import (
	"slices"

	"github.com/podproof/podproof/framework/guarantee"
)

// The exit codes of podproof.
const (
	// ExitOK means that something was exercised, and nothing was violated or inconclusive.
	ExitOK = 0
	// ExitViolated means that a guarantee was violated. It outranks ExitNoVerdict.
	ExitViolated = 1
	// ExitUsage means bad flags or files, or a selection that matches nothing.
	ExitUsage = 2
	// ExitNoVerdict means that the run cannot say whether the guarantees hold.
	ExitNoVerdict = 3
)

// ExitCode returns the run's verdict as podproof's exit code.
func (r *Report) ExitCode() int {
	code, _ := r.verdict()
	return code
}

// Conclusion returns the verdict in a word or two, and its reason in a sentence.
func (r *Report) Conclusion() (word, why string) {
	code, why := r.verdict()
	return map[int]string{ExitOK: "OK", ExitViolated: "Failed", ExitNoVerdict: "No verdict"}[code], why
}

func (r *Report) verdict() (code int, why string) {
	return r.withCoverage(r.withApplication(r.verdictOnKubernetes()))
}

func (r *Report) verdictOnKubernetes() (code int, why string) {
	if r.Baseline != nil {
		return r.verdictAgainstBaseline()
	}
	showedBug := r.has(func(e Entry) bool { return len(e.KnownBugs) > 0 })
	switch missed := r.missedAssertion(); {
	case missed != "" && r.Count(guarantee.Violated) == 1:
		return ExitViolated, "The scenario's assertion " + notInName.ReplaceAllString(missed, "") + " was missed. No invariant was violated."
	case r.has(func(e Entry) bool { return e.Result == guarantee.Violated && !e.Invariant }):
		return ExitViolated, "A guarantee was violated."
	case r.Count(guarantee.Violated) > 0:
		return ExitViolated, "An invariant was violated."
	case r.Strict && showedBug:
		return ExitViolated, "--strict counts known bugs as failures."
	case len(r.Problems) > 0, r.Count(guarantee.Inconclusive) > 0:
		return ExitNoVerdict, "Not everything could be exercised."
	case !r.Exercised():
		return ExitNoVerdict, "No guarantee was exercised."
	case showedBug:
		return ExitOK, "Nothing broke but known upstream bugs; --strict fails on those."
	}
	return ExitOK, "Every guarantee that was exercised held."
}

// missedAssertion returns the name of a scenario's assertion, if that is the one case of a trial that was violated.
func (r *Report) missedAssertion() string {
	var violated []string
	for _, e := range r.Guarantees {
		for _, spec := range e.Specs {
			for _, c := range spec.Cases {
				if e.ID == guarantee.Tried && c.Result == guarantee.Violated {
					violated = append(violated, c.Name)
				}
			}
		}
	}
	if len(violated) != 1 || !guarantee.IsAssertion(violated[0]) {
		return ""
	}
	return violated[0]
}

func (r *Report) verdictAgainstBaseline() (code int, why string) {
	switch c := r.Baseline; {
	case c.worse(NewSymptom):
		return ExitViolated, "There is a symptom that the baseline does not have."
	case c.worse(NoLongerRuns):
		return ExitViolated, "Something that ran in the baseline no longer runs."
	case len(r.Problems) > 0, c.worse(NowInconclusive):
		return ExitNoVerdict, "Not everything could be exercised."
	case !r.Exercised():
		return ExitNoVerdict, "No guarantee was exercised."
	}
	return ExitOK, "Nothing is worse than in the baseline."
}

// Exercised reports whether any guarantee was put to the test. Invariants hold
// in any run that starts a pod, so they do not count.
func (r *Report) Exercised() bool {
	return r.has(func(e Entry) bool { return !e.Invariant && conclusive(e.Result) })
}

func (r *Report) has(match func(Entry) bool) bool {
	return slices.ContainsFunc(r.Guarantees, match)
}

func conclusive(result guarantee.Result) bool {
	return result == guarantee.Held || result == guarantee.KnownBug || result == guarantee.Violated
}

// fails reports whether an entry keeps the run from passing.
func (r *Report) fails(e Entry) bool {
	if r.Baseline != nil {
		return slices.ContainsFunc(r.Baseline.Worse, func(c Change) bool { return c.ID == e.ID })
	}
	return e.Result == guarantee.Violated || e.Result == guarantee.Inconclusive || r.Strict && len(e.KnownBugs) > 0
}

package guarantee

import "slices"

// Result is what came of a guarantee, a spec or a sub-case.
type Result string

// The results. Only Held is a pass.
const (
	// Held means that the behaviour was exercised and was right.
	Held Result = "held"
	// Violated means that it was wrong.
	Violated Result = "violated"
	// KnownBug means that it was wrong in just the way a listed bug predicts.
	KnownBug Result = "known-bug"
	// NotApplicable means that the cluster does not have the behaviour.
	NotApplicable Result = "not-applicable"
	// Inconclusive means that it could not be exercised.
	Inconclusive Result = "inconclusive"
)

// Results returns the five results, worst first.
func Results() []Result {
	return []Result{Violated, Inconclusive, KnownBug, Held, NotApplicable}
}

// Worse returns the result of a whole that has both parts. The empty result
// stands for no part at all.
func Worse(a, b Result) Result {
	if a == "" || b != "" && slices.Index(Results(), b) < slices.Index(Results(), a) {
		return b
	}
	return a
}

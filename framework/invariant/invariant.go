// Package invariant holds the rules that are true of every history, whichever
// spec made it. They are judged as the records stream past, in memory that
// follows the number of pods. It needs no cluster.
package invariant

import (
	"slices"

	"github.com/podproof/podproof/framework/history"
)

// Invariant is one rule.
type Invariant struct {
	// ID is a public name, in the area "invariant".
	ID string
	// Claim says what must hold.
	Claim string
	// Needs says what a history must have for the rule to be exercised.
	Needs string

	// The hooks, any of which may be nil. Each sees the pod as it was before the record.
	status  func(c check, p *pod, s history.State)
	journal func(c check, p *pod, e *history.Entry)
	event   func(c check, p *pod, e *history.Event)
	// end is called for each pod of a spec that ran to its end.
	end func(c check, p *pod)
}

var all = []Invariant{
	containerEndIsFinal, generation, hostPortExclusive, initOrder, noUnexplainedRestart, phaseMatchesContainers,
	qosClassIsFixed, readyIsEarned, readyNeedsContainers, restartCount, startTimeIsFixed, startupGatesProbes,
	statusIsWellFormed, terminalIsFinal,
}

// All returns the invariants, by ID.
func All() []Invariant {
	return slices.Clone(all)
}

// Outcome is what came of one invariant in one history.
type Outcome struct {
	ID string
	// Exercised counts the times that the history could have broken it.
	Exercised int
	// Findings are in the history's order, one for each pod and symptom.
	Findings []Finding
	// Unlisted counts the findings left out because MaxFindings like them are listed.
	Unlisted int
}

// MaxFindings is how many pods are listed with one symptom, on one release of
// the kubelet, in one history.
const MaxFindings = 20

// Finding is a breach of an invariant.
type Finding struct {
	// Symptom names the way it broke. Known bugs are matched on it.
	Symptom string
	Message string
	Pod     string
	At      history.Moment
	// Kubelet is the version of the kubelet that ran the pod, if it was recorded.
	Kubelet string
}

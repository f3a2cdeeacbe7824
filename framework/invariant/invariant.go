// Package invariant replays a history through the model of package lifecycle,
// whose rules are true of every history, whichever spec made it. They are judged
// as the records stream past. It needs no cluster.
package invariant

import (
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/reference/lifecycle"
)

// Invariant is a rule of the model, as reports name it.
type Invariant struct {
	// ID is a public name, in the area "invariant".
	ID string
	// Claim says what must hold.
	Claim string
	// Needs says what a history must have for the rule to be exercised.
	Needs string
}

const area = "invariant."

// ID returns the ID of a rule's invariant.
func ID(rule lifecycle.RuleID) string { return area + string(rule) }

// Rule returns the rule behind an invariant's ID.
func Rule(id string) lifecycle.RuleID { return lifecycle.RuleID(strings.TrimPrefix(id, area)) }

// All returns the invariants, by ID.
func All() []Invariant {
	var all []Invariant
	for _, rule := range lifecycle.Rules() {
		all = append(all, Invariant{ID: ID(rule.ID), Claim: rule.Claim, Needs: rule.Needs})
	}
	slices.SortFunc(all, func(a, b Invariant) int { return strings.Compare(a.ID, b.ID) })
	return all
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
	// NotJudged counts, by the reason, the pods of which the history could not tell.
	NotJudged map[string]int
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

// These are package lifecycle's, which says what each means.
const (
	ReadyByRestart       = lifecycle.ReadyByRestart
	YoungReadyByRestart  = lifecycle.YoungReadyByRestart
	StartedByRestart     = lifecycle.StartedByRestart
	StartedAsReplacement = lifecycle.StartedAsReplacement
	SidecarUnprobed      = lifecycle.SidecarUnprobed
	ReadmittedAfterEnd   = lifecycle.ReadmittedAfterEnd
	EndedWithOldStatus   = lifecycle.EndedWithOldStatus
	SidecarPortShared    = lifecycle.SidecarPortShared
	Young                = lifecycle.Young
)

// Outcomes returns what came of each invariant so far, in the order of All.
func (c *Checker) Outcomes() []Outcome {
	var outcomes []Outcome
	for _, o := range c.model.Outcomes() {
		outcome := Outcome{ID: ID(o.Rule), Exercised: o.Exercised, NotJudged: o.NotJudged}
		listed := map[[2]string]int{}
		for _, f := range o.Findings {
			like := [2]string{f.Kubelet, f.Symptom}
			if listed[like]++; listed[like] > MaxFindings {
				outcome.Unlisted++
				continue
			}
			outcome.Findings = append(outcome.Findings, Finding{Symptom: f.Symptom, Message: f.Message, Pod: f.Pod, At: history.Moment(f.At), Kubelet: f.Kubelet})
		}
		outcomes = append(outcomes, outcome)
	}
	slices.SortFunc(outcomes, func(a, b Outcome) int { return strings.Compare(a.ID, b.ID) })
	return outcomes
}

// Package judge is what a guarantee's verdict is written with. A judge is a
// pure function of a history: it splits the guarantee into sub-cases, and in
// each says what had to be so for the case to count and what had to hold.
package judge

import (
	"fmt"
	"sync"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/reference/lifecycle"
)

// Func judges one spec's history.
type Func func(j *Judge, h *history.History)

// Judge collects the outcomes of a history's sub-cases.
type Judge struct {
	history *history.History
	// model replays the history, the first time that it is called.
	model    func() *lifecycle.Model
	outcomes []Outcome
}

// Outcome is what came of one sub-case.
type Outcome struct {
	Name string
	// Checks counts the expectations that were tested.
	Checks   int
	Findings []Finding
	// Unexercised says why the case shows nothing, or is empty.
	Unexercised string
	// NotApplicable says why the case does not apply to this cluster, or is empty.
	NotApplicable string
	// Notes are what the case observed and wants reported.
	Notes []string
	// Measurements are figures, by name.
	Measurements map[string]float64
}

// Finding is an expectation that did not hold.
type Finding struct {
	// Symptom names the way it broke. Known bugs are matched on it.
	Symptom string
	Message string
	// Pod and At say where the history shows it.
	Pod string
	At  history.Moment
	// Rule is set if a rule of the model was broken, and Kubelet is then the version that broke it.
	Rule    lifecycle.RuleID
	Kubelet string
}

// Run judges a history. A case that tests nothing is unexercised, and so is a
// judge that panics or has no cases: neither may look like a pass.
func Run(judge Func, h *history.History) []Outcome {
	j := &Judge{history: h, model: sync.OnceValue(func() *lifecycle.Model { return invariant.Replay(h) })}
	whole := &Case{history: h, outcome: Outcome{Name: "the spec"}}
	whole.run(func(*Case) { judge(j, h) })
	if whole.outcome.Unexercised == "" && len(j.outcomes) == 0 {
		whole.outcome.Unexercised = "the judge found no case to test"
	}
	if whole.outcome.Unexercised != "" {
		return append(j.outcomes, whole.outcome)
	}
	return j.outcomes
}

// Case judges one sub-case.
func (j *Judge) Case(name string, check func(c *Case)) {
	c := &Case{history: j.history, model: j.model, outcome: Outcome{Name: name}}
	c.run(check)
	if o := &c.outcome; o.Checks == 0 && o.Unexercised == "" && o.NotApplicable == "" {
		o.Unexercised = "nothing was tested"
	}
	j.outcomes = append(j.outcomes, c.outcome)
}

// EachPod judges one sub-case for each pod, named after it.
func (j *Judge) EachPod(names []string, check func(c *Case, pod *history.Pod)) {
	for _, name := range names {
		j.Case(name, func(c *Case) { check(c, c.Pod(name)) })
	}
}

// stop is what a case panics with to end early.
type stop struct{}

func (c *Case) run(check func(*Case)) {
	defer func() {
		if r := recover(); r != nil && r != (stop{}) {
			c.outcome.Unexercised = fmt.Sprintf("the history is not one that this judge can read: %v", r)
		}
	}()
	check(c)
}

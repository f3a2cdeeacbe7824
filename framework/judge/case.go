package judge

import (
	"fmt"
	"slices"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/reference/lifecycle"
)

// Witness is the part of a history that shows a finding: a history.State or a
// history.Entry.
type Witness interface {
	Witness() (pod string, at history.Moment)
}

// At is a Witness for a finding that is about no one pod.
type At history.Moment

// Witness names the moment as evidence.
func (a At) Witness() (pod string, at history.Moment) {
	return "", history.Moment(a)
}

// Case is one sub-case being judged.
type Case struct {
	history *history.History
	model   func() *lifecycle.Model
	outcome Outcome
}

// Expect tests one expectation, and returns whether it held. If not, the case
// is violated with that symptom; the message says what happened.
func (c *Case) Expect(held bool, symptom string, witness Witness, format string, args ...any) bool {
	c.outcome.Checks++
	if held {
		return true
	}
	pod, at := witness.Witness()
	if !slices.ContainsFunc(c.outcome.Findings, func(f Finding) bool { return f.Symptom == symptom && f.Pod == pod }) {
		c.outcome.Findings = append(c.outcome.Findings, Finding{Symptom: symptom, Message: fmt.Sprintf(format, args...), Pod: pod, At: at})
	}
	return false
}

// ExpectNone expects a journal to be empty. The message gets the first entry's
// container and action appended.
func (c *Case) ExpectNone(entries history.Journal, symptom, format string, args ...any) bool {
	var first history.Entry
	if len(entries) > 0 {
		first = entries[0]
	}
	return c.Expect(len(entries) == 0, symptom, first, "%s: the journal has %q from run %d of container %q.",
		fmt.Sprintf(format, args...), first.Deed, first.Run, first.Container)
}

// Given ends the case as unexercised unless its premise is true. The message
// says what was missing.
func (c *Case) Given(premise bool, format string, args ...any) {
	if !premise {
		c.outcome.Unexercised = fmt.Sprintf(format, args...)
		panic(stop{})
	}
}

// NotApplicable ends the case, with the reason that it does not apply.
func (c *Case) NotApplicable(reason string) {
	c.outcome.NotApplicable = reason
	panic(stop{})
}

// Needs ends the case as not applicable if the node lacks an optional feature.
func (c *Case) Needs(feature history.Feature) {
	if why := c.history.Lacks(feature); why != "" {
		c.NotApplicable(why)
	}
}

// Note reports something that the case observed.
func (c *Case) Note(format string, args ...any) {
	c.outcome.Notes = append(c.outcome.Notes, fmt.Sprintf(format, args...))
}

// Measure reports a figure.
func (c *Case) Measure(name string, value float64) {
	if c.outcome.Measurements == nil {
		c.outcome.Measurements = map[string]float64{}
	}
	c.outcome.Measurements[name] = value
}

// Pod returns a pod, given that the API showed it.
func (c *Case) Pod(name string) *history.Pod {
	pod := c.history.Pod(name)
	c.Given(len(pod.States) > 0, "pod %q never appeared", name)
	return pod
}

// StaticPod returns the mirror of a static pod on the node of the first fault, if the node can have one.
func (c *Case) StaticPod(name string) *history.Pod {
	c.Needs(history.StaticPods)
	return c.Pod(name + "-" + c.Fault().Node)
}

// StateAt returns a pod's state at a moment, given that it had one.
func (c *Case) StateAt(pod *history.Pod, at history.Moment) history.State {
	state, ok := pod.States.At(at)
	c.Given(ok, "pod %q did not exist yet at line %d", pod.Name, at.Seq)
	return state
}

// Final returns a pod's last state, given that it had one.
func (c *Case) Final(pod *history.Pod) history.State {
	return c.StateAt(pod, c.history.Last)
}

// Mark returns a mark, given that the spec reached it.
func (c *Case) Mark(name string) history.Mark {
	mark, ok := c.history.Mark(name)
	c.Given(ok, "the spec never reached %q", name)
	return mark
}

// Fault returns the first fault, given that it ran to its end and was proven.
func (c *Case) Fault() history.Fault {
	faults := c.history.Faults
	c.Given(len(faults) > 0 && len(faults[0].Proof) > 0, "no fault is proven to have happened")
	return faults[0]
}

// Node returns a node at a moment, given that it was recorded.
func (c *Case) Node(name string, at history.Moment) history.Node {
	node, ok := c.history.NodeAt(name, at)
	c.Given(ok, "node %q was not recorded", name)
	return node
}

// Kubelet returns the kubelet that a state's node ran then, given that it was recorded.
func (c *Case) Kubelet(state history.State) history.Kubelet {
	kubelet, ok := c.history.KubeletAt(state.Spec.NodeName, state.At)
	c.Given(ok, "the kubelet of node %q was not recorded", state.Spec.NodeName)
	return kubelet
}

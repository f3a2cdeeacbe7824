package invariant

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
)

// Checker judges one history against every invariant.
type Checker struct {
	checks []check
	nodes  map[string]*node
	byName map[string]*pod
	pods   []*pod
	// debtors are the pods that may have debts.
	debtors []*pod
	// now is the moment of the record in hand.
	now history.Moment
	// barriers are the last two, oldest first.
	barriers [2]history.Moment
	// blind is set from the first gap on.
	blind bool
}

// check is the checker as one invariant sees it.
type check struct {
	*Checker
	*tally
}

type tally struct {
	Invariant
	outcome Outcome
	found   map[podSymptom]bool
	listed  map[releaseSymptom]int
}

type (
	podSymptom     struct{ pod, symptom string }
	releaseSymptom struct{ kubelet, symptom string }
)

// NewChecker returns a checker that has seen nothing.
func NewChecker() *Checker {
	c := &Checker{nodes: map[string]*node{}, byName: map[string]*pod{}}
	for _, invariant := range all {
		c.checks = append(c.checks, check{c, &tally{
			Invariant: invariant, outcome: Outcome{ID: invariant.ID}, found: map[podSymptom]bool{}, listed: map[releaseSymptom]int{},
		}})
	}
	return c
}

// Observe takes the next record, as history.Stream or History.Records gives it.
// Nothing is judged after a gap, since what explains it may be lost.
func (c *Checker) Observe(r history.Record) {
	c.now = r.Moment
	switch {
	case c.blind || r.Gap != nil:
		c.blind = true
	case r.Pod != nil:
		c.observePod(r.Pod)
	case r.Journal != nil:
		c.observeJournal(r.Journal)
	case r.Event != nil && r.Event.Kind == "Pod":
		c.observeEvent(r.Event)
	case r.Kubelet != nil:
		c.node(r.Kubelet.Node).kubelet = r.Kubelet.Version
	case r.Node != nil:
		c.node(r.Node.Name).applyStatus(r.Node, c.now)
	case r.Fault != nil:
		c.barrier()
		c.node(r.Fault.Node).applyFault(r.Fault, c.now)
	case r.Mark != nil:
		c.barrier()
	case r.End != nil && r.End.Aborted == "":
		c.barrier()
		c.finish()
	}
}

// Outcomes returns what came of each invariant so far, in the order of All.
func (c *Checker) Outcomes() []Outcome {
	outcomes := make([]Outcome, len(c.checks))
	for i, k := range c.checks {
		outcomes[i] = k.outcome
		outcomes[i].Findings = slices.SortedStableFunc(slices.Values(k.outcome.Findings), func(a, b Finding) int { return a.At.Seq - b.At.Seq })
	}
	return outcomes
}

func (c *Checker) observePod(version *history.PodVersion) {
	p := c.pod(version.Metadata.Name)
	if p.inAPI && p.uid != version.Metadata.UID {
		p.succeed()
	}
	if version.Spec != nil {
		p.applySpec(version.Spec, c.now)
	}
	c.place(p, p.plan.node)
	s := history.State{Pod: &v1.Pod{ObjectMeta: version.Metadata, Status: version.Status}, At: c.now, Deleted: version.Deleted}
	for _, k := range c.checks {
		if k.status != nil {
			k.status(k, p, s)
		}
	}
	p.applyStatus(s)
	c.collect(p)
}

func (c *Checker) observeJournal(e *history.Entry) {
	p := c.pod(e.Pod)
	if p.namesake {
		return
	}
	c.place(p, e.Node)
	for _, k := range c.checks {
		if k.journal != nil {
			k.journal(k, p, e)
		}
	}
	p.container(e.Container).applyEntry(e, p.node, c.now)
	c.collect(p)
}

func (c *Checker) observeEvent(e *history.Event) {
	p := c.pod(e.Name)
	if p.namesake {
		return
	}
	for _, k := range c.checks {
		if k.event != nil {
			k.event(k, p, e)
		}
	}
	p.applyEvent(e, c.now)
	c.collect(p)
}

func (c *Checker) finish() {
	for _, k := range c.checks {
		for _, p := range c.pods {
			if k.end != nil && p.inAPI && !p.namesake {
				k.end(k, p)
			}
		}
	}
}

func (c *Checker) pod(name string) *pod {
	p := c.byName[name]
	if p == nil {
		p = &pod{name: name, node: c.node("")}
		c.byName[name], c.pods = p, append(c.pods, p)
	}
	return p
}

func (c *Checker) node(name string) *node {
	if c.nodes[name] == nil {
		c.nodes[name] = &node{name: name}
	}
	return c.nodes[name]
}

// place puts a pod on its node, the first time that a witness names one.
func (c *Checker) place(p *pod, name string) {
	if p.node.name == "" && name != "" {
		p.node = c.node(name)
		p.faultsAtArrival = p.node.faults
		for _, k := range p.containers {
			k.faultsAtSign = p.faultsAtArrival
		}
	}
}

// expect exercises the invariant once, and reports a finding unless it held.
func (c check) expect(held bool, p *pod, symptom, format string, args ...any) {
	c.outcome.Exercised++
	if !held {
		c.report(p, c.now, symptom, fmt.Sprintf(format, args...))
	}
}

func (c check) report(p *pod, at history.Moment, symptom, message string) {
	if c.found[podSymptom{p.name, symptom}] {
		return
	}
	c.found[podSymptom{p.name, symptom}] = true
	like := releaseSymptom{p.node.kubelet, symptom}
	if c.listed[like]++; c.listed[like] > MaxFindings {
		c.outcome.Unlisted++
		return
	}
	c.outcome.Findings = append(c.outcome.Findings, Finding{Symptom: symptom, Message: message, Pod: p.name, At: at, Kubelet: p.node.kubelet})
}

package invariant

import (
	"fmt"

	"github.com/podproof/podproof/framework/history"
)

var initOrder = Invariant{
	ID:      "invariant.init-order",
	Claim:   "A container's first start in a sandbox follows the init containers and sidecars before it.",
	Needs:   "a pod with an init container or a sidecar",
	journal: orderInJournal,
	status:  orderInStatus,
}

// orderInJournal compares lines of one journal, which are in their true order.
func orderInJournal(c check, p *pod, e *history.Entry) {
	step, k := p.plan.step(e.Container), p.container(e.Container)
	switch {
	case e.Deed == history.Exit && e.Detail == "0" && (step == nil || step.role == plainInit),
		e.Deed == history.StartupProbe && e.Detail == "pass",
		e.Deed == history.Start && step != nil && step.role == sidecar && !step.startup.journals:
		k.initialized = c.now
	case e.Deed == history.Start && step != nil && step.role == plainInit && k.initialized.Seq > 0:
		beginAgain(p, step)
	}
	// The lines between the two records of a power cut may be from either side of
	// it. So they may count as done, but only what follows them is held to it.
	sandbox := p.node.cut.Begin
	if e.Deed != history.Start || step == nil || p.gone || sandbox.Before(k.ordered) {
		return
	}
	k.ordered = c.now
	for i := range p.plan.steps {
		earlier := &p.plan.steps[i]
		if earlier == step || earlier.role == regular {
			break
		}
		if earlier.journals {
			expectInitialized(c, p, earlier, k, sandbox)
		}
	}
}

// beginAgain notes that an init container which had succeeded runs again, so
// that all after it must too.
func beginAgain(p *pod, from *step) {
	for i := len(p.plan.steps) - 1; ; i-- {
		k := p.container(p.plan.steps[i].name)
		k.initialized, k.ordered = history.Moment{}, history.Moment{}
		if &p.plan.steps[i] == from {
			return
		}
	}
}

func expectInitialized(c check, p *pod, earlier *step, later *container, sandbox history.Moment) {
	k := p.container(earlier.name)
	switch {
	case earlier.role == plainInit:
		c.expect(sandbox.Before(k.initialized), p, "before-init", "Container %q of pod %q started before init container %q had succeeded.", later.name, p.name, k.name)
	case earlier.startup.journals:
		if sandbox.Before(k.initialized) {
			c.outcome.Exercised++
			return
		}
		booted := p.node.cut.End
		c.owe(p, debt{
			symptom: "before-sidecar", container: k.name, due: c.settled,
			message: fmt.Sprintf("Container %q of pod %q started before sidecar %q had passed its startup probe.", later.name, p.name, k.name),
			// If the kubelet counts the sidecar as started all the same, that is the fault, and ready-is-earned reports it.
			paid: func() bool { return k.started && !k.shown.Before(booted) && !sandbox.Before(k.initialized) },
		})
	default:
		// Such a sidecar counts as started before it has written its first line.
		began := c.now
		c.owe(p, debt{
			symptom: "without-sidecar", container: k.name, due: c.overdue,
			message: fmt.Sprintf("Container %q of pod %q started, and sidecar %q did not.", later.name, p.name, k.name),
			paid: func() bool {
				return k.run != nil && sandbox.Before(k.run.began) || p.doomed || p.node.mayHaveKilled(began)
			},
		})
	}
}

// orderInStatus covers containers that keep no journal, in their first sandbox.
func orderInStatus(c check, p *pod, s history.State) {
	if p.disturbed() || p.mirror || s.Mirror() || p.sandboxLost.Seq > 0 || p.plan.restartsAll {
		return
	}
	for status, k := range p.statuses(s) {
		if k.id != "" || status.State.Running == nil || status.RestartCount > 0 || p.plan.step(k.name).role != regular {
			continue
		}
		for _, earlier := range p.plan.steps {
			if earlier.role == plainInit && !earlier.journals {
				t := s.Container(earlier.name).State.Terminated
				c.expect(t != nil && t.ExitCode == 0, p, "before-init", "Container %q of pod %q started before init container %q had succeeded.", k.name, p.name, earlier.name)
			}
		}
	}
}

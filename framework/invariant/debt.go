package invariant

import (
	"slices"
	"time"

	"github.com/podproof/podproof/framework/history"
)

// Pod watches, event watches and journals reach the recorder by different
// paths, so an effect may be recorded before its cause. Only a barrier orders
// them: a mark, a fault's record, or the end of a spec that was not aborted.
const (
	// catchUp bounds the time between the recorder's catching up and its writing
	// the barrier. What it hears meanwhile is not covered by that barrier.
	catchUp = 2 * time.Second
	// patience is allowed for what the cluster itself may do late: write a
	// status, send an event, or get a new container to its first line.
	patience = 10 * time.Second
	// stall is how long a kubelet that is up may take to report a change.
	stall = time.Minute
)

// debt is something that one witness showed and that another has yet to explain.
type debt struct {
	symptom, container, message string
	// paid reports whether it is explained by now.
	paid func() bool
	// due reports, at a barrier, whether the explanation would have come by now.
	// A debt that is neither paid nor due at the end is not judged.
	due func(at history.Moment) bool

	check check
	at    history.Moment
}

// owe exercises the invariant once the debt is paid, or falls due unpaid. A pod
// has one debt of a kind at a time, which bounds its memory.
func (c check) owe(p *pod, d debt) {
	if d.paid() {
		c.outcome.Exercised++
		return
	}
	if slices.ContainsFunc(p.debts, func(o debt) bool { return o.check == c && o.symptom == d.symptom && o.container == d.container }) {
		return
	}
	d.check, d.at = c, c.now
	p.debts = append(p.debts, d)
	if !p.debtor {
		p.debtor, c.debtors = true, append(c.debtors, p)
	}
}

// collect closes a pod's debts that are paid.
func (*Checker) collect(p *pod) {
	p.debts = slices.DeleteFunc(p.debts, func(d debt) bool {
		paid := d.paid()
		if paid {
			d.check.outcome.Exercised++
		}
		return paid
	})
}

// barrier turns the debts that have fallen due into findings.
func (c *Checker) barrier() {
	c.barriers = [2]history.Moment{c.barriers[1], c.now}
	c.debtors = slices.DeleteFunc(c.debtors, func(p *pod) bool {
		c.collect(p)
		p.debts = slices.DeleteFunc(p.debts, func(d debt) bool {
			if !d.due(d.at) {
				return c.stood(d.at, stall)
			}
			d.check.outcome.Exercised++
			d.check.report(p, d.at, d.symptom, d.message)
			return true
		})
		p.debtor = len(p.debts) > 0
		return !p.debtor
	})
}

// settled reports whether all that happened before a record is recorded by now.
func (c *Checker) settled(at history.Moment) bool {
	return at.Before(c.barriers[0]) || c.stood(at, catchUp)
}

// overdue reports whether even a slow cluster's answer to a record is recorded by now.
func (c *Checker) overdue(at history.Moment) bool {
	return c.stood(at, patience)
}

// stood reports whether the last barrier came at least that long after a record.
func (c *Checker) stood(at history.Moment, long time.Duration) bool {
	return at.Before(c.barriers[1]) && c.barriers[1].Time.Sub(at.Time) >= long
}

package invariant

import (
	"fmt"

	"github.com/podproof/podproof/framework/history"
)

var restartCount = Invariant{
	ID:     "invariant.restart-count",
	Claim:  "A restart count rises with each new container ID and never falls, and once settled equals the journal's starts less one.",
	Needs:  "a container that started",
	status: countFollowsID,
	end:    countMatchesJournal,
}

func countFollowsID(c check, p *pod, s history.State) {
	for status, k := range p.statuses(s) {
		// A status with no ID is what the kubelet writes when it finds no container.
		if k.id == "" || status.ContainerID == "" || k.miscounted || miscounts(status) {
			continue
		}
		symptom := "count-fell"
		switch replaced := k.isReplacedBy(status); {
		case status.RestartCount < k.restarts:
		case replaced && status.RestartCount == k.restarts:
			symptom = "count-not-raised"
		case !replaced && status.RestartCount > k.restarts && status.State.Waiting == nil:
			symptom = "count-raised-alone"
		case replaced:
			c.outcome.Exercised++
			continue
		default:
			continue
		}
		due := c.settled
		if step := p.plan.step(k.name); step != nil && step.role == regular {
			due = func(history.Moment) bool { return true } // Nothing that comes later can explain it.
		}
		c.owe(p, debt{
			symptom: symptom, container: k.name, due: due,
			message: fmt.Sprintf("The restart count of container %q in pod %q went from %d to %d, with %s ID.",
				k.name, p.name, k.restarts, status.RestartCount, map[bool]string{true: "a new", false: "the same"}[k.isReplacedBy(status)]),
			paid: func() bool { return mayCountAnew(p, k) },
		})
	}
}

// mayCountAnew reports whether the container is an init container or sidecar
// that has been through a new sandbox, where the kubelet may have removed the
// old one that carried the count.
func mayCountAnew(p *pod, k *container) bool {
	step := p.plan.step(k.name)
	return step != nil && step.role != regular && (p.sandboxLost.Seq > 0 || p.node.cutting.Seq > 0 && p.disturbed())
}

// countMatchesJournal needs only the end, because a count that has gone wrong stays wrong.
func countMatchesJournal(c check, p *pod) {
	for _, k := range p.containers {
		if k.id == "" || k.starts == 0 {
			continue
		}
		counted := int(k.restarts) + 1
		switch {
		case counted == k.starts:
			c.outcome.Exercised++
			continue
		case k.miscounted, mayCountAnew(p, k), p.rejected, p.abandoned:
			continue
		case counted < k.starts && !reportedSince(c, p, k):
			continue
		case counted > k.starts && !journaledSince(c, p, k, counted-k.starts):
			continue
		}
		at := k.shown
		if at.Before(k.run.began) {
			at = k.run.began
		}
		c.outcome.Exercised++
		c.report(p, at, "count-differs", fmt.Sprintf("Container %q of pod %q has a restart count of %d, but %d starts in the journal.", k.name, p.name, k.restarts, k.starts))
	}
}

// reportedSince reports whether the kubelet has had its say on the container's last start.
func reportedSince(c check, p *pod, k *container) bool {
	began, n := k.run.began, p.node
	switch {
	case p.terminal():
		return k.end != nil && !p.gone && !p.mirror
	case p.gone:
		return false
	}
	// A pod's syncs do not overlap, so one that saw a later generation saw the start too.
	return p.synced.Time.Sub(began.Time) >= catchUp && began.Before(p.synced) ||
		n.inForce == 0 && !n.unready && c.stood(began, stall) && c.now.Time.Sub(n.troubled.Time) >= stall
}

// journaledSince reports whether the starts that the journal lacks would be in it by now.
func journaledSince(c check, p *pod, k *container, lacking int) bool {
	excused := k.unheard
	if !k.alive(p.node) {
		excused += k.interruptions(p.node)
	}
	if p.doomed || k.oomKilled.Seq > 0 || p.sandboxLost.Seq > 0 {
		excused++ // It may have been killed before its first line.
	}
	if !c.overdue(k.shown) && (k.end == nil || !c.settled(k.shown)) {
		excused++ // The last may be on its way.
	}
	return lacking > excused
}

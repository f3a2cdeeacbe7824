package lifecycle

import (
	"cmp"

	v1 "k8s.io/api/core/v1"
)

var endedStaysEnded = Rule{
	ID: EndedStaysEnded, Source: podLifecycle,
	Claim:      "A pod that has ended keeps its phase, its reason and its containers' states through any fault.",
	Needs:      "a pod that had ended before a fault",
	Exceptions: []string{"A pod that had only just ended, or was rejected as it ran, may still get its last status."},
	status:     expectSameEnd,
	heldUnseen: (*pod).endedBeforeFault,
}

func (p *pod) endedBeforeFault() bool {
	fault := p.node.fault.begin
	return p.outcome != "" && p.ended.before(fault) && !p.mirror && !p.abandoned &&
		(fault.Time.Sub(p.ended.Time) >= CatchUp || p.ended.Time.Before(p.node.provenAtFault))
}

func expectSameEnd(c check, p *pod) {
	was, now := p.atFault, p.status
	if !p.endedBeforeFault() || !isTerminal(was) || p.deleted.happened() || len(was.ContainerStatuses) == 0 && p.has((*container).created) {
		return
	}
	symptom := "outcome-changed"
	switch {
	case p.suitsNoLonger(now) || p.suitsNoLonger(was) && c.said(p, ReadmittedAfterEnd):
		symptom = ReadmittedAfterEnd
	case now.Reason == deadlineExceeded && now.Phase == was.Phase && p.pastDeadline(c.now.Time) && p.node.restart.since(p.ended):
		symptom = "deadline-after-end"
	case now.Reason == "" && now.Phase == v1.PodFailed && was.Phase == now.Phase && p.allSucceeded():
		symptom = "reason-lost"
	}
	if !c.expect(now.Phase == was.Phase && now.Reason == was.Reason, p, nil, symptom, "had ended as %s with reason %q, and is now %s with %q.", was.Phase, was.Reason, now.Phase, now.Reason) {
		p.atFault = nil
		return
	}
	for _, k := range p.containers {
		before, after := statusOf(was, k.name), cmp.Or(k.status, &v1.ContainerStatus{})
		switch symptom := "container-state-changed"; {
		case before == nil:
			c.expect(k.status == nil, p, nil, "container-state-appeared", "had ended with no container, and %q is now %s.", k.name, Describe(after.State))
		case before.State.Terminated != nil:
			// Each rejection writes an empty status, over the states that an earlier restart made up.
			if p.rejected && len(now.ContainerStatuses) == 0 {
				symptom = "rejected-again"
			} else if before.State.Terminated.Reason == statusUnknown && before.LastTerminationState.Terminated != nil {
				symptom = "back-off-state-rewritten"
			} else if i := k.find(before.ContainerID); before.State.Terminated.Reason == statusUnknown && i != nil && !isSet(i.startedAt) && after.ContainerID == i.id {
				symptom = "unstarted-state-rewritten"
			}
			same := after.State.Terminated != nil && Describe(after.State) == Describe(before.State) && after.State.Terminated.FinishedAt.Equal(&before.State.Terminated.FinishedAt)
			c.expect(same && after.RestartCount == before.RestartCount, p, k, symptom,
				"was %s after %d restarts when its pod had ended, and is now %s after %d.", Describe(before.State), before.RestartCount, Describe(after.State), after.RestartCount)
		}
	}
}

// allSucceeded reports whether the status has each regular container as having exited 0.
func (p *pod) allSucceeded() bool {
	return !p.has(func(k *container) bool {
		return k.role == regular && (k.status == nil || k.status.State.Terminated == nil || k.status.State.Terminated.ExitCode != 0)
	})
}

package lifecycle

import v1 "k8s.io/api/core/v1"

// ReadmittedAfterEnd is the symptom of a pod that had ended, and that a restarted
// kubelet fails because the node's labels no longer suit it, or its device plugin is away.
const ReadmittedAfterEnd = "readmitted-after-end"

var terminalIsFinal = Rule{
	ID: TerminalIsFinal, Source: podLifecycle, anyFault: true,
	Claim: "For one UID, Succeeded and Failed never change, and no container starts afterwards.",
	Needs: "a pod that was written to, or had a fault, after it had ended",
	Exceptions: []string{
		"Containers may start on a node that was cut off while the control plane failed their pod.",
		"A static pod lives by its file, and may run again after a fault.",
	},
	status: phaseAfterEnd, line: startAfterEnd,
	container: func(c check, p *pod, k *container) {
		if p.isFinal() && !p.newlyTerminal() && !p.abandoned && k.shownRunning() && len(k.instances) > 1 && k.instance().shown == c.now {
			c.broken(p, k, "started-after-end", "started after the pod had ended as %s.", p.outcome)
		}
	},
	heldUnseen: func(p *pod) bool { return p.isFinal() && !p.gone && p.node.fault.since(p.ended) },
}

func (p *pod) isFinal() bool { return p.outcome != "" && (!p.mirror || !p.disturbed()) }

// suitsNoLonger reports whether a status has the reason of ReadmittedAfterEnd.
func (p *pod) suitsNoLonger(s *v1.PodStatus) bool {
	return s.Reason == "NodeAffinity" || p.lacksDevice(s.Reason)
}

func phaseAfterEnd(c check, p *pod) {
	if !p.isFinal() || p.newlyTerminal() {
		return
	}
	symptom := "phase-changed"
	switch phase := p.status.Phase; {
	case p.outcome == v1.PodSucceeded && phase == v1.PodFailed && (p.suitsNoLonger(p.status) || c.said(p, ReadmittedAfterEnd)) && p.node.restart.since(p.ended):
		symptom = ReadmittedAfterEnd
	case p.outcome == v1.PodFailed && phase == v1.PodSucceeded && p.rejected && p.has((*container).created) && p.node.restart.since(p.arrived):
		symptom = "rejected-then-succeeded"
	}
	c.expect(p.status.Phase == p.outcome, p, nil, symptom, "went from %s to %s.", p.outcome, p.status.Phase)
}

func startAfterEnd(c check, p *pod, k *container, _ *run, l Line) {
	// With no barrier since the end, only a line far too late to have been on its way counts.
	if l.Action != Start || !p.isFinal() || p.abandoned || !c.settled(p.ended) && c.now.Time.Sub(p.ended.Time) < Prompt {
		return
	}
	what := "started after the pod had ended as " + string(p.outcome) + "."
	if !p.gone {
		c.broken(p, k, "started-after-end", "%s", what)
		return
	}
	// The line may be from a new pod of this name, whose arrival withdraws the question.
	c.expectEventually(p, k, question{what: what, ask: func() answer { return answer{symptom: "started-after-end"} }})
}

var containerEndIsFinal = Rule{
	ID: ContainerEnd, Source: podLifecycle, anyFault: true,
	Claim:      "A container ID that has terminated never runs again, and keeps its exit code.",
	Needs:      "a second status of a terminated container",
	Exceptions: []string{"ContainerStatusUnknown and RestartingAllContainers are the kubelet's guesses."},
	container: func(c check, p *pod, k *container) {
		guess := func(t *v1.ContainerStateTerminated) bool {
			return t.Reason == statusUnknown || t.Reason == "RestartingAllContainers"
		}
		if last := k.status.LastTerminationState.Terminated; last != nil && !guess(last) {
			if i := k.find(last.ContainerID); i != nil && i.end != nil && !guess(i.end) && i.end.ExitCode != last.ExitCode {
				c.broken(p, k, "last-state-changed", "had exit code %d, and its last state now has %d.", i.end.ExitCode, last.ExitCode)
			}
		}
		i := k.find(k.status.ContainerID)
		if i == nil || i.end == nil || i.shownEnded == c.now || guess(i.end) {
			return
		}
		if t := k.status.State.Terminated; t != nil && !guess(t) {
			c.expect(t.ExitCode == i.end.ExitCode, p, k, "exit-code-changed", "had exit code %d, and now has %d.", i.end.ExitCode, t.ExitCode)
		} else {
			c.expect(!k.shownRunning(), p, k, "running-again", "had exited, and is running with the same ID.")
		}
	},
}

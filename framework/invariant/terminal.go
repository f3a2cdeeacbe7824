package invariant

import (
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
)

// ReadmittedAfterEnd is the symptom of a Succeeded pod that a restarted kubelet
// fails because the node's labels no longer suit it.
const ReadmittedAfterEnd = "readmitted-after-end"

var terminalIsFinal = Invariant{
	ID:      "invariant.terminal-is-final",
	Claim:   "For one UID, Succeeded and Failed never change, and no container starts afterwards.",
	Needs:   "a pod that was written to, or had a fault, after it had ended",
	status:  statusAfterEnd,
	journal: startAfterEnd,
	end: func(c check, p *pod) {
		// Staying silent through a fault is a test passed, though no record shows it.
		if isFinal(p) && !p.gone && p.ended.Before(p.node.troubled) {
			c.outcome.Exercised++
		}
	},
}

// isFinal reports whether the pod has ended for good. A static pod lives by its
// file, so a new kubelet may run it again.
func isFinal(p *pod) bool {
	return p.outcome != "" && (!p.mirror || !p.disturbed())
}

func statusAfterEnd(c check, p *pod, s history.State) {
	if !isFinal(p) {
		return
	}
	symptom := "phase-changed"
	if p.outcome == v1.PodSucceeded && s.Status.Phase == v1.PodFailed && s.Status.Reason == "NodeAffinity" && p.ended.Before(p.node.troubled) {
		symptom = ReadmittedAfterEnd
	}
	c.expect(s.Status.Phase == p.outcome, p, symptom, "Pod %q went from %s to %s.", p.name, p.outcome, s.Status.Phase)
	for status, k := range p.statuses(s) {
		if !p.abandoned && k.isReplacedBy(status) && status.State.Running != nil && k.id != "" {
			c.report(p, c.now, "started-after-end", startedAfterEnd(p, k.name))
		}
	}
}

func startAfterEnd(c check, p *pod, e *history.Entry) {
	// With no barrier since the end, only a line far too late to have been on its way counts.
	late := p.node.inForce == 0 && c.now.Time.Sub(p.ended.Time) >= stall
	if e.Deed != history.Start || !isFinal(p) || p.abandoned || !c.settled(p.ended) && !late {
		return
	}
	if !p.gone {
		c.expect(false, p, "started-after-end", "%s", startedAfterEnd(p, e.Container))
		return
	}
	// The line may be from a new pod of this name, whose arrival cancels the debt.
	c.owe(p, debt{symptom: "started-after-end", message: startedAfterEnd(p, e.Container), paid: func() bool { return false }, due: c.settled})
}

func startedAfterEnd(p *pod, container string) string {
	return fmt.Sprintf("Container %q started after pod %q had ended as %s.", container, p.name, p.outcome)
}

var containerEndIsFinal = Invariant{
	ID:    "invariant.container-end-is-final",
	Claim: "A container ID that has terminated never runs again, and keeps its exit code.",
	Needs: "a second status of a terminated container",
	status: func(c check, p *pod, s history.State) {
		for status, k := range p.statuses(s) {
			if k.end == nil || k.end.reason == statusUnknown || status.ContainerID != k.id {
				continue
			}
			if t := status.State.Terminated; t != nil && t.Reason != statusUnknown {
				c.expect(t.ExitCode == k.end.code, p, "exit-code-changed",
					"The exit code of container %q in pod %q went from %d to %d.", k.name, p.name, k.end.code, t.ExitCode)
			} else {
				c.expect(status.State.Running == nil, p, "running-again", "Container %q of pod %q had exited, and is running with the same ID.", k.name, p.name)
			}
		}
	},
}

package lifecycle

import (
	"cmp"

	v1 "k8s.io/api/core/v1"
)

var containersKept = Rule{
	ID: ContainersKept, Source: kubeletRestart,
	Claim: "A restart of the kubelet or the runtime does not reject a running pod, change its IP or kill its containers.",
	Needs: "a running pod and a restart of the kubelet or the runtime",
	Exceptions: []string{
		"A container may die then of any cause that no-unexplained-restart accepts.",
		"A restarted kubelet rejects a pod that does not tolerate a NoExecute taint, and with PodStartingOrderByPriority one that loses to another.",
	},
	status: expectStillAdmitted, container: expectKept,
	end: func(c check, p *pod) {
		if p.keptRunning {
			c.held(p)
		}
	},
}

func expectStillAdmitted(c check, p *pod) {
	wiped, n := len(p.status.ContainerStatuses) == 0 && len(p.was.ContainerStatuses) > 0, p.node
	if !wiped && (!p.newlyTerminal() || !p.rejected) || isTerminal(p.was) || p.abandoned || p.deleted.happened() || !p.has((*container).created) {
		return
	}
	if _, done := p.workDone(); done && n.cut.since(p.arrived) && n.status != nil && p.selects(n.status) {
		return
	}
	c.expectEventually(p, nil, question{what: "had been admitted and had run, and was put through admission again and failed it.", ask: func() answer {
		switch restarted := n.restart.since(p.arrived); {
		case n.status == nil || !restarted:
		case n.kubelet.Gates[priorityOrderGate], p.repelledBy(n.status), n.shutdown.since(n.restart.begin) && p.why == "NodeShutdown":
			return answer{}
		case !p.selects(n.status) && cmp.Or(p.why, "NodeAffinity") == "NodeAffinity":
			return answer{symptom: "rejected-for-node-affinity"}
		}
		return answer{symptom: "rejected"}
	}})
}

func expectKept(c check, p *pod, k *container) {
	n := p.node
	if k.shownRunning() && k.was != nil && k.was.State.Running != nil && p.was.PodIP != "" && p.status.PodIP != p.was.PodIP && !p.stopping(c.now) {
		c.broken(p, nil, "ip-changed", "went from IP %q to %q, while container %q ran on.", p.was.PodIP, p.status.PodIP, k.name)
	}
	if i := k.find(k.status.ContainerID); i != nil && i.end == nil && k.was != nil && k.was.State.Running != nil && !k.shownRunning() && !p.restartedAll.happened() {
		c.broken(p, k, "container-state-changed", "had been running, has not ended, and is now %s.", describe(k.status.State))
	}
	// Without a journal, it takes a signal at the time of a restart to tell a kill from an exit.
	for _, i := range k.instances {
		if k.journals(Start) || i.shownEnded != c.now || i.deathChecked || i.end.ExitCode != failedCode && i.end.ExitCode != 143 {
			continue
		}
		d := death{instance: i, began: i.began(p), at: Moment{c.now.Seq, i.diedBy(p)}}
		atRestart := func(s span) bool { return s.since(d.began) && s.near(d.at) && noLaterThan(s.begin, d.at) }
		if !atRestart(n.restart) && !atRestart(n.runtimeRestart) {
			continue
		}
		i.deathChecked = true
		c.expectEventually(p, k, question{what: "was killed at a restart, and nothing in the history gave cause.", wait: Prompt, ask: func() answer {
			return causeOf(p, k, d, "container-killed")
		}})
	}
}

var readinessKept = Rule{
	ID: ReadinessKept, Source: kubeletRestart,
	Claim: "A kubelet restart alone changes no pod's readiness.",
	Needs: "a running container and a kubelet restart",
	Exceptions: []string{
		"Its readiness probe failed meanwhile.",
		"In a pod that is not Ready, a container with a readiness probe is unready until its next probe.",
	},
	container: func(c check, p *pod, k *container) {
		i, n := k.instance(), p.node
		if k.was == nil || !k.was.Ready || k.status.Ready || !k.shownRunning() || !n.justRestarted(c.now) || !i.inherited(p) {
			return
		}
		symptom := "ready-flapped"
		switch probed := k.probes[readiness] != nil; {
		case probed && n.restart.begin.before(p.lastUnready):
			return
		case !probed && k.probes[startup] == nil:
			symptom = "ready-flapped-unprobed"
		case n.restart.end.Time.Sub(i.began(p).Time) < Young+CatchUp && n.restart.begin.Time.Sub(i.began(p).Time) < Young:
			symptom = "young-ready-flapped"
		}
		expectReadinessFailed(c, p, k, symptom, "turned unready at a kubelet restart, although no probe of it had failed.")
	},
	status: func(c check, p *pod) {
		if p.node.justRestarted(c.now) {
			expectPodStaysReady(c, p, "pod-ready-flapped")
		}
	},
	end: func(c check, p *pod) {
		if p.keptRunning && p.node.restart.since(p.arrived) {
			c.held(p)
		}
	},
}

// expectPodStaysReady expects a cause for a pod's turn to unready while its containers are ready.
func expectPodStaysReady(c check, p *pod, symptom string) {
	at := c.now
	if gate, changed := p.closedGate(); !isTrue(p.was, v1.PodReady) || isTrue(p.status, v1.PodReady) || !p.containersReady() || gate != "" || len(p.spec.readinessGates) > 0 && at.Time.Sub(changed) < Prompt {
		return
	}
	c.expectEventually(p, nil, question{what: "turned unready, although its containers stayed ready.", ask: func() answer {
		return brokenUnless(p.stopping(at) || p.node.unready.near(at), symptom)
	}})
}

var endedStaysEnded = Rule{
	ID: EndedStaysEnded, Source: podLifecycle,
	Claim:      "A pod that has ended keeps its phase, its reason and its containers' states through any fault.",
	Needs:      "a pod that had ended before a fault",
	Exceptions: []string{"A pod that had only just ended, or was rejected as it ran, may still get its last status."},
	status:     expectSameEnd,
	end: func(c check, p *pod) {
		if p.endedBeforeFault() {
			c.held(p)
		}
	},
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
	if now.Reason == "NodeAffinity" || was.Reason == "NodeAffinity" && c.said(p, ReadmittedAfterEnd) {
		symptom = ReadmittedAfterEnd
	} else if now.Reason == deadlineExceeded && now.Phase == was.Phase && p.pastDeadline(c.now.Time) {
		symptom = "deadline-after-end"
	} else if now.Reason == "" && now.Phase == v1.PodFailed && was.Phase == now.Phase && p.allSucceeded() {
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
			c.expect(k.status == nil, p, nil, "container-state-appeared", "had ended with no container, and %q is now %s.", k.name, describe(after.State))
		case before.State.Terminated != nil:
			// Each rejection writes an empty status, over the states that an earlier restart made up.
			if p.rejected && len(now.ContainerStatuses) == 0 {
				symptom = "rejected-again"
			} else if before.State.Terminated.Reason == statusUnknown && before.LastTerminationState.Terminated != nil {
				symptom = "back-off-state-rewritten"
			}
			same := describe(after.State) == describe(before.State) && after.State.Terminated.FinishedAt.Equal(&before.State.Terminated.FinishedAt)
			c.expect(same && after.RestartCount == before.RestartCount, p, k, symptom,
				"was %s after %d restarts when its pod had ended, and is now %s after %d.", describe(before.State), before.RestartCount, describe(after.State), after.RestartCount)
		}
	}
}

// allSucceeded reports whether the status has each regular container as having exited 0.
func (p *pod) allSucceeded() bool {
	return !p.has(func(k *container) bool {
		return k.role == regular && (k.status == nil || k.status.State.Terminated == nil || k.status.State.Terminated.ExitCode != 0)
	})
}

var phaseFollowsInit = Rule{
	ID: PhaseFollowsInit, Source: initContainers,
	Claim: "After a power cut, an Always pod is Pending for as long as its init containers run again.",
	Needs: "an Always pod whose init container ran again after a power cut",
	status: func(c check, p *pod) {
		if p.spec.policy != v1.RestartPolicyAlways || !p.node.cut.since(p.arrived) || p.stopping(c.now) || p.restartedAll.happened() {
			return
		}
		again := func(k *container) bool { return k.created() && p.inSandbox(k.instance()) }
		if !p.has(func(k *container) bool { return k.role == plainInit && again(k) }) || p.has(func(k *container) bool { return k.role == regular && again(k) }) {
			return
		}
		pending := p.status.Phase == v1.PodPending
		for _, k := range p.containers {
			switch i := k.instance(); {
			case k.role == plainInit && k.shownRunning():
				c.expect(pending, p, nil, "not-pending", "is %s while its init containers run again.", p.status.Phase)
			case k.role == plainInit && (!again(k) || i.end == nil || i.end.ExitCode != 0):
				c.expect(pending, p, nil, "phase-flaps", "is %s between two of its init containers.", p.status.Phase)
			case k.role == sidecar && !again(k):
				c.expect(pending, p, nil, "phase-flaps-before-sidecar", "is %s between an init container and a sidecar.", p.status.Phase)
			default:
				continue
			}
			return
		}
	},
}

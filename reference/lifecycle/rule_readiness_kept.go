package lifecycle

import v1 "k8s.io/api/core/v1"

var readinessKept = Rule{
	ID: ReadinessKept, Source: kubeletRestart,
	Claim: "A kubelet restart alone changes no pod's readiness.",
	Needs: "a running container and a kubelet restart",
	Exceptions: []string{
		"Its readiness probe failed meanwhile.",
		"In a pod that is not Ready, a container with a readiness probe is unready until its next probe.",
		"With the gate ChangeContainerStatusOnKubeletRestart, so is any container with a startup or readiness probe.",
	},
	container: func(c check, p *pod, k *container) {
		i, n := k.instance(), p.node
		if i == nil || k.was == nil || !k.was.Ready || k.status.Ready || !k.shownRunning() || !n.justRestarted(c.now) || !i.inherited(p) {
			return
		}
		symptom := "ready-flapped"
		switch probed := k.probes[readiness] != nil; {
		case probed && n.restart.begin.before(p.lastUnready), n.kubelet.Gates["ChangeContainerStatusOnKubeletRestart"] && (probed || k.probes[startup] != nil):
			return
		case !probed && k.probes[startup] == nil:
			symptom = "ready-flapped-unprobed"
		case n.kubeletBack.Time.Sub(i.began(p).Time) < Young+CatchUp && n.restart.begin.Time.Sub(i.began(p).Time) < Young:
			symptom = "young-ready-flapped"
		}
		expectReadinessFailed(c, p, k, symptom, "turned unready at a kubelet restart, although no probe of it had failed.")
	},
	status: func(c check, p *pod) {
		if p.node.justRestarted(c.now) {
			expectPodStaysReady(c, p, "pod-ready-flapped")
			expectConditionsKept(c, p)
		}
	},
	heldUnseen: func(p *pod) bool { return p.keptRunning && p.node.restart.since(p.arrived) },
}

// expectConditionsKept expects a new kubelet to keep the conditions that others wrote, and the time since which a pod is Ready.
func expectConditionsKept(c check, p *pod) {
	if p.mirror || p.stopping(c.now) {
		return
	}
	for _, gate := range p.spec.readinessGates {
		if indexOf(p.was, gate.ConditionType) >= 0 && indexOf(p.status, gate.ConditionType) < 0 {
			c.broken(p, nil, "gate-lost", "lost the condition of its readiness gate %s at a kubelet restart.", gate.ConditionType)
		}
	}
	// A turn to unready and back may fall between two statuses, and then only the time shows it.
	mayTurn := len(p.spec.readinessGates) > 0 || p.has(func(k *container) bool {
		return k.was == nil || k.probes[readiness] != nil || k.probes[startup] != nil
	})
	if isTrue(p.was, v1.PodReady) && isTrue(p.status, v1.PodReady) && !mayTurn {
		was, now := p.was.Conditions[indexOf(p.was, v1.PodReady)].LastTransitionTime, p.status.Conditions[indexOf(p.status, v1.PodReady)].LastTransitionTime
		c.expect(was.Equal(&now), p, nil, "transition-time-moved", "stayed Ready through a kubelet restart, and got a new time since which it is.")
	}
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

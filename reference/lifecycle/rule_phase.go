package lifecycle

import v1 "k8s.io/api/core/v1"

var phaseFollowsContainers = Rule{
	ID: Phase, Source: podLifecycle,
	Claim: "A pod is Pending until its containers have been created, Running while one of them runs or will run again, and ends only when none will.",
	Needs: "a status with containers in it",
	Exceptions: []string{
		"A pod is Pending again while it initializes again.",
		"A pod that has cause to stop ends whatever its restart policy.",
	},
	status: expectPhase,
	due: func(c check, p *pod) {
		uncreated := p.has(func(k *container) bool { return k.role == regular && k.status != nil && !k.created() })
		if uncreated && p.status.Phase == v1.PodRunning && !p.stopping(c.now) && c.overdue(p, "running-too-soon", p.updated.Time, Prompt) {
			c.broken(p, nil, "running-too-soon", "is Running, and one of its containers has not been created.")
		}
	},
}

func expectPhase(c check, p *pod) {
	if len(p.status.ContainerStatuses) == 0 {
		return
	}
	regularOne := func(is func(*container) bool) bool {
		return p.has(func(k *container) bool { return k.role == regular && is(k) })
	}
	uncreated := func(k *container) bool {
		return k.status == nil || k.status.State.Waiting != nil && k.status.LastTerminationState.Terminated == nil
	}
	switch phase := p.status.Phase; phase {
	case v1.PodPending:
		initializing := p.has(func(k *container) bool {
			return uncreated(k) || k.role == plainInit && k.shownRunning() && p.initializesAgain(p.arrived)
		})
		// While no regular container runs, the kubelet goes by the init containers and sidecars alone.
		unsettled := p.initializesAgain(p.arrived) || p.has(func(k *container) bool { return k.role == sidecar || k.role == plainInit && !k.ready() })
		right, at := initializing || unsettled && !regularOne((*container).shownRunning), c.now
		c.expectEventually(p, nil, question{what: "is Pending, although its containers have been created and one of them runs or will again.", ask: func() answer {
			// The API keeps the last phase of a pod that is stopping until its containers have stopped.
			return brokenUnless(right || p.stopping(at) || p.node.shutdown.near(at) || p.node.pressure.near(at), "pending-while-running")
		}})
	case v1.PodRunning:
		c.expect(regularOne(func(k *container) bool { return !uncreated(k) || k.created() }) || p.stopping(c.now), p, nil, "running-too-soon", "is Running, and none of its containers has been created.")
	case v1.PodSucceeded, v1.PodFailed:
		if at := c.now; p.newlyTerminal() {
			c.expectEventually(p, nil, question{what: "is " + string(phase) + ", although a container is still to run or to be restarted.", ask: func() answer {
				// A Never pod gets no second sandbox.
				lostSandbox := p.spec.policy == v1.RestartPolicyNever && p.node.cut.between(p.arrived, at)
				_, stopping := p.stop(at)
				return brokenUnless(stopping || lostSandbox || p.abandoned || p.status.Reason != "" || p.node.shutdown.between(p.arrived, at), "ended-too-soon")
			}})
		}
	default:
		c.broken(p, nil, "no-such-phase", "has the phase %q.", phase)
	}
}

package lifecycle

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
)

var statusMatchesJournal = Rule{
	ID: StatusIsTrue, Source: podAPI,
	Claim: "A container's status tells what really happened: it shows each start and exit within seconds, with the true exit code, and no end that did not happen.",
	Needs: "a container that keeps a journal",
	Exceptions: []string{
		"A power cut, or a restart that cancels a start, loses the exit code.",
		"SIGKILL may overtake a container that is already exiting.",
		"A run that is over before the next status may show only as the last state, or in the restart count.",
		"A container is not shown as running while its postStart hook runs.",
	},
	container: func(c check, p *pod, k *container) {
		for _, i := range k.instances {
			if i.shownEnded == c.now && k.journals(Start) {
				expectTrueEnd(c, p, k, i)
			}
		}
		if i := k.instance(); i != nil && i.shownRunning == c.now && k.journals(Start) {
			before, last := lastOf(k.instances, 1), k.status.LastTerminationState.Terminated
			c.expect(before == nil || last != nil || k.mayCountAnew(p) || p.mirror, p, k, "last-state-missing", "has restarted, and its status does not say how its last run ended.")
		}
	},
	line: func(c check, p *pod, k *container, r *run, l Line) {
		if i := r.instance; i != nil && i.end != nil && !r.linkedByTime && !i.lost() && l.Action != Exit && c.now.Time.Sub(i.shownEnded.Time) > Prompt {
			c.broken(p, k, "ended-but-runs", "is shown as terminated, and still writes to its journal.")
		}
	},
	due: expectStatusCurrent,
	end: func(c check, p *pod) {
		if p.has(func(k *container) bool { return k.created() && !k.journals(Start) }) {
			c.notJudged(p, noJournal)
		}
	},
}

func expectTrueEnd(c check, p *pod, k *container, i *instance) {
	at, code := c.now, i.end.ExitCode
	c.expectEventually(p, k, question{what: "is shown as " + describe(v1.ContainerState{Terminated: i.end}) + ", which is not how it ended.", ask: func() answer {
		r := i.run
		switch {
		case r == nil && (i.lost() || code != 0):
			return answer{} // It may have died before its first line.
		case r == nil:
			return answer{unknown: "a container's status could not be matched with its journal"}
		case i.lost() && code != 0:
			return brokenUnless(p.node.cut.since(r.began) || r.exitLost(p, k) || p.stopping(at) || reaches(p.restartedAll, r.began), "exit-lost")
		case r.exit.happened():
			another := r.linkedByTime && slices.ContainsFunc(k.runs, func(other *run) bool { return other.code == code || !other.exit.happened() })
			overtaken := code == failedCode && (r.asked.happened() || p.stopping(at) || i.end.Reason == "OOMKilled" || reaches(p.restartedAll, r.began))
			return brokenUnless(code == r.code || another || overtaken, "wrong-exit-code")
		}
		// A program that did not exit died of a signal.
		return brokenUnless(code > 128 || r.linkedByTime, "exit-made-up")
	}})
}

func expectStatusCurrent(c check, p *pod) {
	if p.gone || p.terminal() || p.rejected || p.mirror && p.deleted.happened() || p.statusFrozen() {
		return
	}
	for _, k := range p.containers {
		r, i := k.run(), k.instance()
		switch {
		case !k.journals(Start):
		case k.shownRunning() && i != nil && i.run != nil && i.run.exit.happened():
			expectReported(c, p, k, i.run.exit.Time, "exit-not-shown", "has exited, and is still shown as running.")
		case k.shownRunning() && i != nil && p.node.cut.since(i.shown) && !p.node.cut.open():
			expectReported(c, p, k, p.node.cut.end.Time.Add(Unhurried), "exit-not-shown", "died in a power cut, and is still shown as running.")
		case r != nil && r.alive(p, k) && !k.shownRunning() && !r.asked.happened() && p.postStartRunning() == nil && !p.stopping(c.now):
			expectReported(c, p, k, latest(r.began.Time, k.stateChanged.Time), "start-not-shown", "runs, and is not shown as running.")
		case k.shownRunning() && i != nil && i.run == nil && (r == nil || !r.alive(p, k)) && !k.miscounted && c.overdue(p, "never-ran", i.shownRunning.Time, Unhurried):
			c.broken(p, k, "never-ran", "is shown as running, and its journal has no such start.")
		}
	}
}

// expectReported expects the status to show what has been so since a time.
func expectReported(c check, p *pod, k *container, since time.Time, symptom, what string) {
	// The kubelet writes no status while it waits for a container to stop, or for a hook.
	stopping := p.stopping(c.now) && p.has(func(k *container) bool { return k.mayRun(p) }) ||
		p.has(func(k *container) bool { r := k.run(); return r != nil && r.asked.happened() && r.alive(p, k) })
	switch {
	case stopping && c.overdue(p, "stale-while-stopping", since, Prompt):
		c.broken(p, k, "stale-while-stopping", "%s Another container of the pod is being stopped.", what)
	case p.postStartRunning() != nil && c.overdue(p, "stale-during-post-start", since, Prompt):
		c.broken(p, k, "stale-during-post-start", "%s A postStart hook of the pod is running.", what)
	case !stopping && c.syncOverdue(p, symptom, since, Prompt+p.lag()):
		c.broken(p, k, symptom, "%s", what)
	}
}

var phaseFollowsContainers = Rule{
	ID: Phase, Source: podLifecycle,
	Claim: "A pod is Pending until its containers have been created, Running while one of them runs or will run again, and ends only when none will.",
	Needs: "a status with containers in it",
	Exceptions: []string{
		"A pod is Pending again while it initializes again.",
		"A pod that has cause to stop ends whatever its restart policy.",
	},
	status: expectPhase,
}

func expectPhase(c check, p *pod) {
	if len(p.status.ContainerStatuses) == 0 {
		return
	}
	regularOne := func(is func(*container) bool) bool {
		return p.has(func(k *container) bool { return k.role == regular && is(k) })
	}
	unborn := func(k *container) bool {
		return k.status == nil || k.status.State.Waiting != nil && k.status.LastTerminationState.Terminated == nil
	}
	switch phase := p.status.Phase; phase {
	case v1.PodPending:
		initializing := p.has(func(k *container) bool {
			return unborn(k) || k.role == plainInit && k.shownRunning() && p.initializesAgain(p.arrived)
		})
		right, at := initializing || !regularOne((*container).shownRunning), c.now
		c.expectEventually(p, nil, question{what: "is Pending, although its containers have been created and one of them runs.", ask: func() answer {
			// The API keeps the last phase of a pod that is stopping until its containers have stopped.
			return brokenUnless(right || p.stopping(at) || p.node.shutdown.near(at) || p.node.pressure.near(at), "pending-while-running")
		}})
	case v1.PodRunning:
		c.expect(regularOne(func(k *container) bool { return !unborn(k) || k.created() }) || p.stopping(c.now), p, nil, "running-too-soon", "is Running, and none of its containers has been created.")
	case v1.PodSucceeded, v1.PodFailed:
		if at := c.now; p.newlyTerminal() {
			c.expectEventually(p, nil, question{what: "is " + string(phase) + ", although a container is still to run or to be restarted.", ask: func() answer {
				// A Never pod gets no second sandbox.
				lostSandbox := p.spec.policy == v1.RestartPolicyNever && p.node.cut.since(p.arrived)
				_, stopping := p.stop(at)
				return brokenUnless(stopping || lostSandbox || p.abandoned || p.status.Reason != "" || p.node.shutdown.since(p.arrived), "ended-too-soon")
			}})
		}
	default:
		c.broken(p, nil, "no-such-phase", "has the phase %q.", phase)
	}
}

var conditionsFollowContainers = Rule{
	ID: Conditions, Source: podLifecycle,
	Claim: "Initialized, PodReadyToStartContainers and ContainersReady follow the containers. A pod is Ready when, and only when, its containers are ready and its readiness gates are true.",
	Needs: "a status with conditions",
	Exceptions: []string{
		"Ready may take a few seconds to follow a readiness gate, which others write.",
		"The control plane makes the pods of a node that is not Ready unready, and a pod that is stopping may be unready.",
	},
	status: conditionsInStatus,
	due: func(c check, p *pod) {
		if p.gone || p.stopping(c.now) || len(p.status.ContainerStatuses) == 0 {
			return
		}
		gate, changed := p.closedGate()
		since := latest(changed, p.since(v1.PodReady).Time, p.since(v1.ContainersReady).Time)
		for _, k := range p.containers {
			if i := k.instance(); i != nil {
				since = latest(since, i.ready.Time, i.shown.Time)
			}
		}
		late := func(wrong bool, symptom, format string, args ...any) {
			if wrong && c.syncOverdue(p, symptom, since, Prompt+p.lag()) {
				c.broken(p, nil, symptom, format, args...)
			}
		}
		ready, running := isTrue(p.status, v1.PodReady), p.has((*container).shownRunning)
		late(ready && gate != "", "gate-ignored", "stays Ready, although its readiness gate %s is not true.", gate)
		late(p.containersReady() && isFalse(p.status, v1.ContainersReady), "stays-unready", "has all its containers ready, and ContainersReady stays false.")
		late(isTrue(p.status, v1.ContainersReady) && gate == "" && isFalse(p.status, v1.PodReady), "stays-unready", "has ContainersReady and no closed gate, and stays unready.")
		late(running && isFalse(p.status, v1.PodReadyToStartContainers), "no-sandbox", "has a container running, and PodReadyToStartContainers stays false.")
	},
}

func isFalse(s *v1.PodStatus, kind v1.PodConditionType) bool {
	return indexOf(s, kind) >= 0 && !isTrue(s, kind)
}

func (p *pod) containersReady() bool {
	return !p.has(func(k *container) bool { return k.role != plainInit && !k.ready() })
}

// closedGate returns a readiness gate that is not true, if there is one, and when any gate last changed.
func (p *pod) closedGate() (closed v1.PodConditionType, changed time.Time) {
	for _, gate := range p.spec.readinessGates {
		if changed = latest(changed, p.since(gate.ConditionType).Time); !isTrue(p.status, gate.ConditionType) {
			closed = gate.ConditionType
		}
	}
	return closed, changed
}

func conditionsInStatus(c check, p *pod) {
	if len(p.status.ContainerStatuses) == 0 || indexOf(p.status, v1.PodInitialized) < 0 {
		return
	}
	regularCreated := p.has(func(k *container) bool { return k.role == regular && k.created() })
	initPending := p.has(func(k *container) bool {
		i := k.instance()
		return k.role == plainInit && (i == nil || i.end == nil || i.end.ExitCode != 0) || k.role == sidecar && !k.startedBefore.happened() && !k.onceEnded
	})
	if isTrue(p.status, v1.PodInitialized) {
		c.expect(regularCreated || !initPending || p.terminal() || p.initializesAgain(p.arrived), p, nil, "initialized-too-soon", "is Initialized, and an init container has not finished.")
	} else {
		c.expect(!p.has(func(k *container) bool { return k.role == regular && k.shownRunning() }) || p.restartedAll.happened(), p, nil, "not-initialized", "has a regular container running, and is not Initialized.")
	}
	gate, changed := p.closedGate()
	switch ready, was := isTrue(p.status, v1.PodReady), isTrue(p.was, v1.PodReady); {
	case ready && p.terminal():
		c.broken(p, nil, "ready-after-end", "is %s, and Ready.", p.status.Phase)
	case ready && !was && gate != "" && (p.since(gate).Seq <= p.arrived.Seq || c.now.Time.Sub(changed) > Prompt || !p.gateWasOpen):
		c.broken(p, nil, "gate-ignored", "turned Ready, although its readiness gate %s is not true.", gate)
	case !p.node.justRestarted(c.now):
		expectPodStaysReady(c, p, "unready-for-nothing")
	}
	p.gateWasOpen = p.gateWasOpen || len(p.spec.readinessGates) > 0 && gate == ""
}

var podIP = Rule{
	ID: PodIP, Source: podAPI,
	Claim:      "A pod with a running container has an IP address, and no other running pod of its node has the same.",
	Needs:      "a running pod",
	Exceptions: []string{"Pods on the host's network share its address."},
	status: func(c check, p *pod) {
		if p.status.PodIP != "" && p.was.PodIP != p.status.PodIP {
			c.held(p)
		}
	},
	due: func(c check, p *pod) {
		runs := func(p *pod) bool {
			return !p.gone && !p.spec.hostNetwork && p.has(func(k *container) bool { return k.shownRunning() && k.mayRun(p) })
		}
		if !runs(p) || p.stopping(c.now) {
			return
		}
		if p.status.PodIP == "" {
			if c.syncOverdue(p, "no-ip", p.addressed.Time, Unhurried) {
				c.broken(p, nil, "no-ip", "has a container running, and no IP address.")
			}
			return
		}
		for _, other := range p.node.pods {
			if other != p && other.status != nil && other.status.PodIP == p.status.PodIP && other.addressed.before(p.addressed) && runs(other) && !other.stopping(c.now) &&
				c.overdue(p, "ip-shared", p.addressed.Time, Unhurried) {
				c.broken(p, nil, "ip-shared", "has the address %s, and so has pod %q.", p.status.PodIP, other.name)
			}
		}
	},
}

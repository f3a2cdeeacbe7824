package lifecycle

import (
	"time"

	v1 "k8s.io/api/core/v1"
)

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
	case p.abandoned:
	case ready && p.terminal():
		c.broken(p, nil, "ready-after-end", "is %s, and Ready.", p.status.Phase)
	case ready && !was && gate != "" && (p.since(gate).Seq <= p.arrived.Seq || c.now.Time.Sub(changed) > Prompt || !p.gateWasOpen):
		c.broken(p, nil, "gate-ignored", "turned Ready, although its readiness gate %s is not true.", gate)
	case !p.node.justRestarted(c.now):
		expectPodStaysReady(c, p, "unready-for-nothing")
	}
	p.gateWasOpen = p.gateWasOpen || len(p.spec.readinessGates) > 0 && gate == ""
}

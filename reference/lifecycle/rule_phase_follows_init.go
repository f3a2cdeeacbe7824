package lifecycle

import v1 "k8s.io/api/core/v1"

var phaseFollowsInit = Rule{
	ID: PhaseFollowsInit, Source: initContainers,
	Claim:      "After a power cut, an Always pod is Pending for as long as its init containers run again.",
	Needs:      "an Always pod whose init container ran again after a power cut",
	Exceptions: []string{"A pod that a graceful shutdown stops keeps the phase that it had until it has ended."},
	status: func(c check, p *pod) {
		if p.spec.policy != v1.RestartPolicyAlways || !p.node.cut.since(p.arrived) || p.stopping(c.now) || p.restartedAll.happened() {
			return
		}
		if p.node.shutdown.near(c.now) && p.status.Phase == p.was.Phase {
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

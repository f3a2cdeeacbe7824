package lifecycle

import v1 "k8s.io/api/core/v1"

var generation = Rule{
	ID: Generation, Source: podAPI, Since: "1.33", anyFault: true,
	Claim: "No observed generation, of a pod's status or of a condition, exceeds metadata.generation or falls, and the status's catches up with it.",
	Needs: "an observed generation, which pods have from 1.34, or on 1.33 with PodObservedGenerationTracking",
	Exceptions: []string{
		"DisruptionTarget has several writers, and a binding leaves PodScheduled with no generation.",
		"The status's may fall once the control plane has failed the pod.",
		"The kubelet does not follow a pod that is stopping or has ended, or a static pod's mirror.",
	},
	status: generationsKeepOrder,
	due: func(c check, p *pod) {
		if observed := p.status.ObservedGeneration; observed > 0 && observed < p.generation && !p.mirror && !p.stopping(c.now) &&
			len(p.status.ContainerStatuses) > 0 && c.syncOverdue(p, "not-observed", p.raised.Time, Unhurried) {
			c.broken(p, nil, "not-observed", "has long been at generation %d, and its status has observed only %d.", p.generation, observed)
		}
	},
}

func generationsKeepOrder(c check, p *pod) {
	if observed, was := p.status.ObservedGeneration, p.was.ObservedGeneration; observed != 0 || was != 0 {
		c.expect(observed <= p.generation, p, nil, "ahead", "is at generation %d, but its status has observed %d.", p.generation, observed)
		if observed < was && !p.abandoned {
			c.broken(p, nil, "fell", "had observed generation %d, and now has %d.", was, observed)
		}
	}
	for _, condition := range p.status.Conditions {
		now, kind, symptom := condition.ObservedGeneration, condition.Type, "condition-fell"
		if now > p.generation {
			c.broken(p, nil, "condition-ahead", "is at generation %d, but its %s has observed %d.", p.generation, kind, now)
		}
		i := indexOf(p.was, kind)
		if i < 0 || now >= p.was.Conditions[i].ObservedGeneration || kind == v1.DisruptionTarget || kind == v1.PodScheduled && now == 0 {
			continue
		}
		// A probe's result is stamped with the newest generation, and a sync that is still on an older one then writes over it.
		if (kind == v1.PodReady || kind == v1.ContainersReady) && now >= max(1, p.was.ObservedGeneration) {
			symptom = "ready-generation-fell"
		}
		c.broken(p, nil, symptom, "had observed generation %d in %s, and now has %d.", p.was.Conditions[i].ObservedGeneration, kind, now)
	}
}

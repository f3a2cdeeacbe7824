package invariant

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
)

var generation = Invariant{
	ID:     "invariant.generation",
	Claim:  "No observed generation, of a pod's status or of a condition, exceeds metadata.generation or falls.",
	Needs:  "an observed generation, which pods have from 1.34, or on 1.33 with " + history.GenerationGate,
	status: generationsKeepOrder,
}

func generationsKeepOrder(c check, p *pod, s history.State) {
	if observed := s.Status.ObservedGeneration; observed != 0 || p.observed != 0 {
		c.expect(observed <= s.Generation, p, "ahead", "Pod %q is at generation %d, but its status has observed %d.", p.name, s.Generation, observed)
		// The kubelet of an abandoned pod may know less than the control plane did.
		if observed < p.observed && !p.abandoned {
			c.expect(false, p, "fell", "The observed generation of pod %q fell from %d to %d.", p.name, p.observed, observed)
		}
	}
	for _, condition := range s.Status.Conditions {
		now := condition.ObservedGeneration
		if now > s.Generation {
			c.expect(false, p, "condition-ahead", "Pod %q is at generation %d, but its %s has observed %d.", p.name, s.Generation, condition.Type, now)
		}
		i := slices.IndexFunc(p.stamps, func(was stamp) bool { return was.condition == condition.Type })
		if i >= 0 && now < p.stamps[i].generation && !mayFall(p, condition) {
			c.expect(false, p, "condition-fell", "The observed generation of %s in pod %q fell from %d to %d.", condition.Type, p.name, p.stamps[i].generation, now)
		}
	}
}

// mayFall reports whether two writers of a condition can have crossed.
func mayFall(p *pod, condition v1.PodCondition) bool {
	switch condition.Type {
	case v1.DisruptionTarget:
		return true
	case v1.PodScheduled:
		// A binding writes the condition with no generation.
		return condition.ObservedGeneration == 0
	case v1.PodReady, v1.ContainersReady:
		// A probe's result is stamped with the newest generation, and a sync that is
		// still on an older one may then write over it.
		return condition.ObservedGeneration >= max(1, p.observed)
	}
	return false
}

package lifecycle

import (
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
)

// EndedWithOldStatus is the symptom of a pod that ends with a status in which a container still runs, though it has been stopped.
const EndedWithOldStatus = "ended-with-old-status"

var phaseMatchesContainers = Rule{
	ID: EndPhase, Source: podLifecycle, anyFault: true,
	Claim:      "A pod that has ended has no container running. In a Succeeded pod each exited 0, and a Failed pod has a failed container or a reason.",
	Needs:      "a pod that ran and ended",
	Exceptions: []string{"The control plane failed the pod, or the kubelet lost a container."},
	status: func(c check, p *pod) {
		if !p.terminal() || len(p.status.ContainerStatuses) == 0 || p.abandoned {
			return
		}
		failure := p.status.Reason != "" || p.deleted.happened()
		for _, k := range p.containers {
			if k.status == nil {
				continue
			}
			t := k.status.State.Terminated
			succeeded := t != nil && t.ExitCode == 0
			failure = failure || k.role != sidecar && !succeeded
			if expectStopped(c, p, k); p.status.Phase == v1.PodSucceeded && k.role == regular && !k.shownRunning() && (t == nil || t.Reason != statusUnknown) {
				c.expect(succeeded || t == nil && k.created() && k.instance().end != nil && k.instance().end.ExitCode == 0,
					p, k, "succeeded-in-failure", "is %s, but the pod is Succeeded.", describe(k.status.State))
			}
		}
		if p.status.Phase == v1.PodFailed && p.newlyTerminal() {
			c.expect(failure, p, nil, "failed-in-success", "is Failed with no reason, though each container exited 0.")
		}
	},
}

// expectStopped tells a status that is a step behind from one that stays wrong, and from a container that does run.
func expectStopped(c check, p *pod, k *container) {
	what := "is running, while the pod is " + string(p.status.Phase) + "."
	if r := k.run(); !k.shownRunning() || r != nil && !r.exit.happened() && !r.term.happened() || !p.newlyTerminal() {
		c.expect(!k.shownRunning(), p, k, "still-running", "%s", what)
		return
	}
	c.broken(p, k, EndedWithOldStatus, "%s", what)
	c.expectEventually(p, k, question{what: what, wait: Prompt, ask: func() answer { return brokenUnless(!k.shownRunning(), "still-running") }})
}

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

var startTimeIsFixed = Rule{
	ID: StartTime, Source: podAPI, anyFault: true,
	Claim:      "A pod's startTime never changes once the kubelet has set it.",
	Needs:      "a second status of a pod that a kubelet had acknowledged",
	Exceptions: []string{"A new kubelet does not read a static pod's status back."},
	status: func(c check, p *pod) {
		switch was, now := p.was.StartTime, p.status.StartTime; {
		case was == nil || p.mirror && p.disturbed():
		case was.Equal(now):
			c.held(p)
		default:
			c.broken(p, nil, "start-time-changed", "had the start time %s, and now has another, or none.", was.UTC().Format(time.RFC3339))
		}
	},
}

var qosClassIsFixed = Rule{
	ID: QOSClass, Source: podAPI, anyFault: true,
	Claim: "A pod keeps the QoS class that it was given.",
	Needs: "a second status of a pod",
	status: func(c check, p *pod) {
		symptom := "qos-class-changed"
		if p.status.QOSClass == "" && len(p.status.ContainerStatuses) == 0 {
			symptom = "lost-at-rejection"
		}
		if was := p.was.QOSClass; was != "" {
			c.expect(p.status.QOSClass == was, p, nil, symptom, "had the QoS class %q, and now has %q.", was, p.status.QOSClass)
		}
	},
}

var statusIsWellFormed = Rule{
	ID: WellFormed, Source: podAPI, anyFault: true,
	Claim: "A status has at most one entry for each container and condition, and one state for each container; " +
		"its lists of IPs begin with podIP and hostIP; and a Running pod has a node.",
	Needs: "a status from a kubelet",
	status: func(c check, p *pod) {
		if flaw := flaw(p); flaw != "" {
			c.broken(p, nil, "malformed", "has a status that %s.", flaw)
		} else if len(p.status.ContainerStatuses) > 0 {
			c.held(p)
		}
	},
}

// flaw says how a status breaks the API's field docs, or is empty.
func flaw(p *pod) string {
	s := p.status
	switch {
	case s.Phase == v1.PodRunning && p.spec.NodeName == "":
		return "is Running on no node"
	case len(s.PodIPs) > 0 && s.PodIPs[0].IP != s.PodIP:
		return fmt.Sprintf("has podIP %q, but podIPs begins with %q", s.PodIP, s.PodIPs[0].IP)
	case len(s.HostIPs) > 0 && s.HostIPs[0].IP != s.HostIP:
		return fmt.Sprintf("has hostIP %q, but hostIPs begins with %q", s.HostIP, s.HostIPs[0].IP)
	}
	for i, condition := range s.Conditions {
		if indexOf(s, condition.Type) != i {
			return fmt.Sprintf("has condition %s twice", condition.Type)
		}
	}
	for n, list := range [...][]v1.ContainerStatus{s.InitContainerStatuses, s.ContainerStatuses} {
		for i := range list {
			name, state := list[i].Name, list[i].State
			switch k := p.container(name); {
			case k == nil || (k.role == regular) != (n == 1):
				return fmt.Sprintf("lists container %q where the spec has none", name)
			case slices.ContainsFunc(list[:i], func(other v1.ContainerStatus) bool { return other.Name == name }):
				return fmt.Sprintf("lists container %q twice", name)
			case state.Running != nil && (state.Waiting != nil || state.Terminated != nil), state.Waiting != nil && state.Terminated != nil:
				return fmt.Sprintf("gives container %q two states", name)
			case list[i].RestartCount < 0:
				return fmt.Sprintf("gives container %q a negative restart count", name)
			}
		}
	}
	return ""
}

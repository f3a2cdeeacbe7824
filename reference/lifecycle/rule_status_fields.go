package lifecycle

import (
	"net/netip"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
)

var statusFieldsAgree = Rule{
	ID: FieldsAgree, Source: podAPI, anyFault: true,
	Claim: "A pod with a running container has its conditions and a start time. A container that has ended is not ready or started, and its fields fit its state. " +
		"One that an init container never let start is still waiting when its pod has ended. " +
		"Each of the kubelet's conditions has a time, and does not get an earlier one when it changes. One that is false names the containers that it waits for, or how the pod ended.",
	Needs: "a status from a kubelet",
	Exceptions: []string{
		"A plain init container is ready once it has succeeded.",
		"The kubelet leaves the flags of a container whose end it only guesses.",
		"A pod that is made to stop may keep the reasons that its conditions had.",
		"The API allows a condition with no reason. It is generation.kubelet-conditions that expects the kubelet to give one.",
		"A container may be given an end without having run if its pod is static or met a power cut, or if the init container ran more than once.",
	},
	CodeOnly: map[string]string{
		noTransitionTime: "The API allows a condition with no time.",
		endedBeforeInit:  "The API does not say what state a container has that was never due to start.",
	},
	status: expectWholeStatus, container: expectFieldsFitState,
}

const noTransitionTime, endedBeforeInit = "no-transition-time", "ended-before-init"

var kubeletConditions = []v1.PodConditionType{
	v1.PodScheduled, v1.PodInitialized, v1.PodReadyToStartContainers, v1.ContainersReady, v1.PodReady,
	v1.AllContainersRestarting, v1.DisruptionTarget, v1.PodResizePending, v1.PodResizeInProgress,
}

func expectWholeStatus(c check, p *pod) {
	s := p.status
	expectReasons(c, p)
	for _, condition := range s.Conditions {
		if s.StartTime != nil && slices.Contains(kubeletConditions, condition.Type) && !isSet(condition.LastTransitionTime.Time) {
			c.broken(p, nil, noTransitionTime, "has no time in its condition %s.", condition.Type)
		}
	}
	if !p.has((*container).shownRunning) {
		return
	}
	c.expect(s.StartTime != nil, p, nil, "no-start-time", "has a container running, and no start time.")
	for _, kind := range [...]v1.PodConditionType{v1.PodInitialized, v1.ContainersReady, v1.PodReady} {
		if indexOf(s, kind) < 0 {
			c.broken(p, nil, "condition-missing", "has a container running, and no condition %s.", kind)
		}
	}
	for _, condition := range s.Conditions {
		expectLaterTransition(c, p, condition)
		if value := condition.Status; value != v1.ConditionTrue && value != v1.ConditionFalse && value != v1.ConditionUnknown {
			c.broken(p, nil, "no-such-status", "has the status %q in its condition %s.", value, condition.Type)
		}
	}
	if ips := s.PodIPs; len(ips) > 1 {
		first, _ := netip.ParseAddr(ips[0].IP) // What is no address is of neither family.
		sameFamily := func(other v1.PodIP) bool { ip, _ := netip.ParseAddr(other.IP); return ip.Is4() == first.Is4() }
		c.expect(len(ips) == 2 && !slices.ContainsFunc(ips[1:], sameFamily), p, nil, "two-ips-of-a-family", "has the addresses %v.", ips)
	}
}

// endReasons are what ContainersReady says of a pod that has run to its end.
var endReasons = map[v1.PodPhase]string{v1.PodSucceeded: "PodCompleted", v1.PodFailed: "PodFailed"}

func expectReasons(c check, p *pod) {
	if p.interrupted(c.now) || p.abandoned || p.status.Reason != "" {
		return
	}
	for _, condition := range p.status.Conditions {
		namesEach := func(roles ...role) {
			named := strings.FieldsFunc(condition.Message, func(r rune) bool { return strings.ContainsRune(" [],", r) })
			for _, k := range p.containers {
				if slices.Contains(roles, k.role) && k.status != nil && !k.ready() && !slices.Contains(named, k.name) {
					c.broken(p, k, "not-in-message", "is not ready, and the message of %s leaves it out: %q.", condition.Type, condition.Message)
				}
			}
		}
		switch {
		case condition.Status != v1.ConditionFalse || condition.Reason == "":
		case condition.Type == v1.ContainersReady && p.terminal():
			want := endReasons[p.status.Phase]
			c.expect(condition.Reason == want, p, nil, "wrong-reason", "is %s, and the reason of ContainersReady is %s, not %s.", p.status.Phase, condition.Reason, want)
		case p.terminal():
		case condition.Type == v1.ContainersReady && condition.Reason == "ContainersNotReady":
			namesEach(regular, sidecar)
		case condition.Type == v1.PodInitialized && condition.Reason == "ContainersNotInitialized":
			namesEach(plainInit)
		case condition.Type == v1.ContainersReady, condition.Type == v1.PodInitialized:
			// The phase is held back until the pod has stopped, and the reason is not.
			fits := slices.Contains([]string{"UnknownContainerStatuses", endReasons[v1.PodSucceeded], endReasons[v1.PodFailed]}, condition.Reason)
			c.expect(fits, p, nil, "wrong-reason", "is %s, and the reason of %s is %s.", p.status.Phase, condition.Type, condition.Reason)
		}
	}
}

// expectLaterTransition allows for the clocks of the kubelet and the control plane, which both write conditions.
func expectLaterTransition(c check, p *pod, now v1.PodCondition) {
	i := indexOf(p.was, now.Type)
	if i < 0 || p.was.Conditions[i].Status == now.Status || !isSet(now.LastTransitionTime.Time) || !slices.Contains([]v1.PodConditionType{v1.PodReady, v1.ContainersReady}, now.Type) {
		return
	}
	symptom := "transition-time-fell"
	if now.Type == v1.PodReady && p.node.unready.since(p.wasAt) {
		symptom = "transition-time-fell-as-node-returned"
	}
	fall := p.was.Conditions[i].LastTransitionTime.Sub(now.LastTransitionTime.Time)
	c.expect(fall <= Unhurried, p, nil, symptom, "has %s=%s since %s before it was last otherwise.", now.Type, now.Status, fall)
}

func expectFieldsFitState(c check, p *pod, k *container) {
	s, was := k.status, k.was
	t, last := s.State.Terminated, s.LastTerminationState.Terminated
	stayed := was != nil && (s.Ready && was.Ready || isStarted(s) && isStarted(was))
	switch {
	case t != nil && t.Reason == "Completed" && t.ExitCode != 0:
		c.broken(p, k, "completed-in-failure", "is %s.", Describe(s.State))
	case k.role == regular && t != nil && !k.created() && !p.mirror && !p.node.cut.since(p.arrived) && p.has((*container).onlyFailedToInit):
		c.broken(p, k, endedBeforeInit, "is %s, although its pod never initialized.", Describe(s.State))
	case k.role == plainInit && t != nil && t.ExitCode == 0 && t.Reason != statusUnknown:
		c.expect(s.Ready || p.terminal(), p, k, "init-not-ready", "has succeeded, and is not ready.")
	case s.State.Running == nil && stayed && was.State.Running != nil && (t == nil || t.Reason != statusUnknown):
		c.broken(p, k, "ready-after-exit", "is %s, and still ready or started.", Describe(s.State))
	case s.State.Running != nil && was != nil && was.State.Running != nil:
		c.expect(s.State.Running.StartedAt.Equal(&was.State.Running.StartedAt), p, k, "started-at-changed", "has one ID, and two times at which it started.")
	case s.State.Running != nil && s.RestartCount == 0 && len(k.instances) == 1 && !k.mayCountAnew(p) && !k.miscounted && !p.node.cut.since(p.arrived):
		c.expect(last == nil, p, k, "last-state-of-first-run", "has never restarted, and has a last state.")
	}
}

// onlyFailedToInit reports whether it is an init container whose one run is known to have failed.
func (k *container) onlyFailedToInit() bool {
	i := k.instance()
	return k.role == plainInit && len(k.instances) == 1 && i.count == 0 && i.end != nil && i.end.ExitCode != 0 && !i.lost()
}

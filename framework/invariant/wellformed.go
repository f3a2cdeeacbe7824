package invariant

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
)

var statusIsWellFormed = Invariant{
	ID: "invariant.status-is-well-formed",
	Claim: "A status has at most one entry for each container and condition, and one state for each container; " +
		"its lists of IPs begin with podIP and hostIP; and a Running pod has a node.",
	Needs: "a status from a kubelet",
	status: func(c check, p *pod, s history.State) {
		if flaw := flaw(p, s); flaw != "" {
			c.expect(false, p, "malformed", "The status of pod %q %s.", p.name, flaw)
		} else if len(s.Status.ContainerStatuses) > 0 {
			c.outcome.Exercised++
		}
	},
}

// flaw says how a status breaks the API's field docs, or is empty.
func flaw(p *pod, s history.State) string {
	status := &s.Status
	switch {
	case status.Phase == v1.PodRunning && p.plan.node == "":
		return "is Running on no node"
	case len(status.PodIPs) > 0 && status.PodIPs[0].IP != status.PodIP:
		return fmt.Sprintf("has podIP %q, but podIPs begins with %q", status.PodIP, status.PodIPs[0].IP)
	case len(status.HostIPs) > 0 && status.HostIPs[0].IP != status.HostIP:
		return fmt.Sprintf("has hostIP %q, but hostIPs begins with %q", status.HostIP, status.HostIPs[0].IP)
	}
	for i, condition := range status.Conditions {
		if slices.ContainsFunc(status.Conditions[:i], func(other v1.PodCondition) bool { return other.Type == condition.Type }) {
			return fmt.Sprintf("has condition %s twice", condition.Type)
		}
	}
	if flaw := containersFlaw(p, status.InitContainerStatuses, true); flaw != "" {
		return flaw
	}
	return containersFlaw(p, status.ContainerStatuses, false)
}

func containersFlaw(p *pod, list []v1.ContainerStatus, inits bool) string {
	for i := range list {
		k := &list[i]
		state, step := k.State, p.plan.step(k.Name)
		switch {
		case step == nil || (step.role != regular) != inits:
			return fmt.Sprintf("lists container %q where the spec has none", k.Name)
		case slices.ContainsFunc(list[:i], func(other v1.ContainerStatus) bool { return other.Name == k.Name }):
			return fmt.Sprintf("lists container %q twice", k.Name)
		case state.Running != nil && (state.Waiting != nil || state.Terminated != nil), state.Waiting != nil && state.Terminated != nil:
			return fmt.Sprintf("gives container %q two states", k.Name)
		case k.RestartCount < 0:
			return fmt.Sprintf("gives container %q a negative restart count", k.Name)
		}
	}
	return ""
}

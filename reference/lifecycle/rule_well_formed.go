package lifecycle

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
)

var statusIsWellFormed = Rule{
	ID: WellFormed, Source: podAPI, anyFault: true,
	Claim: "A status has at most one entry for each container and condition, and one state for each container; " +
		"its lists of IPs begin with podIP and hostIP; and a Running pod has a node.",
	Needs: "a status from a kubelet",
	status: func(c check, p *pod) {
		if p.hasNewerStatus {
			c.broken(p, nil, statusOfNewManifest, "has the status of its new manifest, with a later start time or a container that its spec lacks.")
		} else if flaw := flaw(p); flaw != "" {
			c.broken(p, nil, "malformed", "has a status that %s.", flaw)
		} else if len(p.status.ContainerStatuses) > 0 {
			c.held(p)
		}
	},
}

const statusOfNewManifest = "status-of-new-manifest"

// ofNewManifest reports whether a restarted kubelet has given a mirror pod the status of the static pod that replaces its own.
func (p *pod) ofNewManifest(s *v1.PodStatus) bool {
	startedAnew := !p.manifestRestored && p.status.StartTime.Before(s.StartTime)
	return p.manifestChanged.happened() && p.node.restart.since(p.manifestChanged) &&
		(startedAnew || slices.ContainsFunc(s.ContainerStatuses, func(c v1.ContainerStatus) bool { return p.container(c.Name) == nil }))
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

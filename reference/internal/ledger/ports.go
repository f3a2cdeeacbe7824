package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// everyIP is the only wildcard. Kubernetes compares host IPs as strings, so
// "::" is an address like any other.
const everyIP = "0.0.0.0"

type port struct {
	ip       string
	protocol v1.Protocol
	number   int32
}

func (p port) overlaps(q port) bool {
	return p.number == q.number && p.protocol == q.protocol && (p.ip == q.ip || p.ip == everyIP || q.ip == everyIP)
}

// Ports are reserved host ports.
type Ports []port

// PortsOf returns the host ports that a pod with this spec reserves.
func PortsOf(spec *v1.PodSpec) Ports {
	var ports Ports
	reserve := func(c *v1.Container) {
		for _, p := range c.Ports {
			number := p.HostPort
			if number == 0 && spec.HostNetwork {
				number = p.ContainerPort
			}
			if number > 0 {
				ports = append(ports, port{cmp.Or(p.HostIP, everyIP), cmp.Or(p.Protocol, v1.ProtocolTCP), number})
			}
		}
	}
	for i := range spec.InitContainers {
		if c := &spec.InitContainers[i]; isSidecar(c) {
			reserve(c)
		}
	}
	for i := range spec.Containers {
		reserve(&spec.Containers[i])
	}
	return ports
}

// Conflict reports whether one node cannot reserve both sets.
func (ps Ports) Conflict(others Ports) bool {
	return slices.ContainsFunc(ps, func(p port) bool { return slices.ContainsFunc(others, p.overlaps) })
}

// Shared names the first of the ports that conflicts with one of the others, as in 8080/TCP, or is "".
func (ps Ports) Shared(others Ports) string {
	i := slices.IndexFunc(ps, func(p port) bool { return slices.ContainsFunc(others, p.overlaps) })
	if i < 0 {
		return ""
	}
	return strings.TrimSuffix(fmt.Sprintf("%d/%s on %s", ps[i].number, ps[i].protocol, ps[i].ip), " on "+everyIP)
}

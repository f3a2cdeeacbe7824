package invariant

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/reference/admission"
)

// SidecarPortShared is the symptom of two running pods that conflict only through a sidecar's port.
const SidecarPortShared = "sidecar-port-shared"

var hostPortExclusive = Invariant{
	ID:     "invariant.host-port-exclusive",
	Claim:  "Once settled, no two running pods on a node hold conflicting host ports.",
	Needs:  "two pods that wanted the same host port on one node",
	status: portsAreExclusive,
}

func portsAreExclusive(c check, p *pod, s history.State) {
	if s.Terminal() || s.Deleted {
		p.release()
		return
	}
	if p.plan.ports == nil || p.node.name == "" {
		return
	}
	if !p.claiming {
		// Contention is what exercises the rule, however it is resolved.
		if p.rival(func(*pod) bool { return true }) != nil {
			c.outcome.Exercised++
		}
		p.claim()
	}
	if !slices.ContainsFunc(s.Containers(), func(k v1.ContainerStatus) bool { return k.State.Running != nil }) {
		return
	}
	other := p.rival(holdsPorts)
	if other == nil {
		return
	}
	symptom := "port-shared"
	if !admission.PortsConflict(withoutSidecars(p.plan.ports), withoutSidecars(other.plan.ports)) {
		symptom = SidecarPortShared
	}
	began := c.now
	c.owe(p, debt{
		symptom: symptom, message: fmt.Sprintf("Pods %q and %q both run on node %s with the same host port.", p.name, other.name, p.node.name),
		// The pod is not yet updated with the record in hand.
		paid: func() bool { return c.now != began && (!holdsPorts(p) || !holdsPorts(other)) },
		due: func(at history.Moment) bool {
			// Without both journals, one of the statuses may just be late.
			witnessed := isAlive(p) && isAlive(other)
			return witnessed && c.settled(at) || c.overdue(at) && p.node.inForce == 0 && !p.node.unready
		},
	})
}

// holdsPorts reports whether the API has a container of the pod running, and
// the journal does not know better.
func holdsPorts(p *pod) bool {
	return p.claiming && !p.rejected && slices.ContainsFunc(p.containers, func(k *container) bool {
		return k.running && !p.node.cutSince(k.shown) && (k.run == nil || !k.run.exited)
	})
}

func isAlive(p *pod) bool {
	return slices.ContainsFunc(p.containers, func(k *container) bool { return k.alive(p.node) && !k.run.termed })
}

// rival returns a pod on the same node that wants one of this pod's ports, and matches.
func (p *pod) rival(match func(*pod) bool) *pod {
	for _, number := range portNumbers(p.plan.ports) {
		for _, other := range p.node.claimants[number] {
			if other != p && match(other) && admission.PortsConflict(p.plan.ports, other.plan.ports) {
				return other
			}
		}
	}
	return nil
}

func (p *pod) claim() {
	if p.node.claimants == nil {
		p.node.claimants = map[int32][]*pod{}
	}
	for _, number := range portNumbers(p.plan.ports) {
		p.node.claimants[number] = append(p.node.claimants[number], p)
	}
	p.claiming = true
}

func (p *pod) release() {
	if !p.claiming {
		return
	}
	for _, number := range portNumbers(p.plan.ports) {
		p.node.claimants[number] = slices.DeleteFunc(p.node.claimants[number], func(other *pod) bool { return other == p })
	}
	p.claiming = false
}

// portsOf returns a pod with only the ports of a spec, or nil if none is a host port.
func portsOf(spec *v1.PodSpec) *v1.Pod {
	strip := func(containers []v1.Container) (stripped []v1.Container) {
		for i := range containers {
			if c := &containers[i]; slices.ContainsFunc(c.Ports, func(p v1.ContainerPort) bool { return p.HostPort > 0 || spec.HostNetwork }) {
				stripped = append(stripped, v1.Container{Ports: c.Ports, RestartPolicy: c.RestartPolicy})
			}
		}
		return stripped
	}
	inits, others := strip(spec.InitContainers), strip(spec.Containers)
	if inits == nil && others == nil {
		return nil
	}
	return &v1.Pod{Spec: v1.PodSpec{HostNetwork: spec.HostNetwork, InitContainers: inits, Containers: others}}
}

func portNumbers(ports *v1.Pod) (numbers []int32) {
	if ports == nil {
		return nil
	}
	for _, c := range slices.Concat(ports.Spec.InitContainers, ports.Spec.Containers) {
		for _, port := range c.Ports {
			if port.HostPort > 0 {
				numbers = append(numbers, port.HostPort)
			} else if ports.Spec.HostNetwork {
				numbers = append(numbers, port.ContainerPort)
			}
		}
	}
	return numbers
}

func withoutSidecars(ports *v1.Pod) *v1.Pod {
	return &v1.Pod{Spec: v1.PodSpec{HostNetwork: ports.Spec.HostNetwork, Containers: ports.Spec.Containers}}
}

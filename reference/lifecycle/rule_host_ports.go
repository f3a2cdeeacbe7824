package lifecycle

// SidecarPortShared is the symptom of two running pods that conflict only through a sidecar's port.
const SidecarPortShared = "sidecar-port-shared"

var hostPortExclusive = Rule{
	ID: HostPorts, Source: podAPI,
	Claim:      "Once settled, no two running pods on a node hold conflicting host ports.",
	Needs:      "two pods that wanted the same host port on one node",
	Exceptions: []string{"A running pod that a restarted kubelet rejects keeps its port until it has been stopped."},
	status:     portsInStatus,
	runtime: func(c check, p *pod, k *container, _ []RuntimeContainer, asked Moment) {
		if !p.forced || k.inRuntime != asked {
			return
		}
		// The API has nothing more of this pod, so only the runtime can show that it runs.
		for _, other := range p.rivals() {
			if other.holdsPorts() && other.has(func(k *container) bool { return k.shownRunning() && k.instance().shown.Seq <= asked.Seq }) {
				c.broken(p, nil, "port-of-force-deleted-pod", "was deleted by force and still runs, and pod %q has been given its host port %s.", other.name, p.spec.claim.Ports.Shared(other.spec.claim.Ports))
			}
		}
	},
}

func portsInStatus(c check, p *pod) {
	if len(p.spec.claim.Ports) == 0 || p.gone {
		return
	}
	rivals := p.rivals()
	if p.arrived == c.now && len(rivals) > 0 {
		c.held(p) // Contention is what exercises the rule, however it is resolved.
	}
	for _, other := range rivals {
		if !p.holdsPorts() || !other.holdsPorts() {
			continue
		}
		symptom := "port-shared"
		if !p.spec.portsWithoutSidecars.Conflict(other.spec.portsWithoutSidecars) {
			symptom = SidecarPortShared
		}
		// Without both journals, one of the statuses may just be late.
		witnessed := func(p *pod) bool {
			return p.has(func(k *container) bool { r := k.run(); return r != nil && r.alive(p, k) && !r.asked.happened() })
		}
		c.expectEventually(p, nil, question{
			what:  "runs on node " + p.node.name + " with the host port " + p.spec.claim.Ports.Shared(other.spec.claim.Ports) + ", which pod " + quote(other.name) + " holds; expected one of them to be rejected.",
			wait:  Prompt,
			ask:   func() answer { return brokenUnless(!p.holdsPorts() || !other.holdsPorts(), symptom) },
			early: func() bool { return witnessed(p) && witnessed(other) },
		})
	}
}

// rivals returns the other pods of the node that want one of this pod's ports, and have not ended.
func (p *pod) rivals() (rivals []*pod) {
	for _, other := range p.node.newestPods() {
		if other != p && !other.terminal() && !other.gone && p.spec.claim.Ports.Conflict(other.spec.claim.Ports) {
			rivals = append(rivals, other)
		}
	}
	return rivals
}

func (p *pod) holdsPorts() bool {
	return !p.terminal() && !p.gone && !p.forced && !p.rejected && p.running()
}

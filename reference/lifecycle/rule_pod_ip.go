package lifecycle

var podIP = Rule{
	ID: PodIP, Source: podAPI,
	Claim:      "A pod with a running container has an IP address, and no other running pod of its node has the same.",
	Needs:      "a running pod",
	Exceptions: []string{"Pods on the host's network share its address."},
	status: func(c check, p *pod) {
		if p.status.PodIP != "" && p.was.PodIP != p.status.PodIP {
			c.held(p)
		}
	},
	due: func(c check, p *pod) {
		runs := func(p *pod) bool {
			return !p.gone && !p.spec.hostNetwork && p.has(func(k *container) bool { return k.shownRunning() && k.mayRun(p) })
		}
		if !runs(p) || p.stopping(c.now) {
			return
		}
		if p.status.PodIP == "" {
			if c.syncOverdue(p, "no-ip", p.addressed.Time, Unhurried) {
				c.broken(p, nil, "no-ip", "has a container running, and no IP address.")
			}
			return
		}
		for _, other := range p.node.pods {
			if other != p && other.status != nil && other.status.PodIP == p.status.PodIP && other.addressed.before(p.addressed) && runs(other) && !other.stopping(c.now) &&
				c.overdue(p, "ip-shared", p.addressed.Time, Unhurried) {
				c.broken(p, nil, "ip-shared", "has the address %s, and so has pod %q.", p.status.PodIP, other.name)
			}
		}
	},
}

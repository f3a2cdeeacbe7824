package lifecycle

import "slices"

var podIP = Rule{
	ID: PodIP, Source: podAPI,
	Claim:      "A pod with a running container has an IP address, which no other running pod of its node has, and keeps it and its host's through restarts of its containers.",
	Needs:      "a running pod",
	Exceptions: []string{"Pods on the host's network share its address.", "A power cut, or a fault that meets a pod's first start, gives it a new sandbox and so a new address."},
	status: func(c check, p *pod) {
		if p.status.PodIP != "" && p.was.PodIP != p.status.PodIP {
			// A change while a container runs on is for containers-kept to judge.
			ranOn := p.has(func(k *container) bool { return k.shownRunning() && k.was != nil && k.was.State.Running != nil })
			newSandbox := p.ip == "" || p.node.cut.since(p.ipSince) || p.mirror || p.stopping(c.now)
			c.expect(ranOn || newSandbox || p.ip == p.status.PodIP, p, nil, "ip-changed", "went from IP %s to %s, with no cause for a new sandbox.", p.ip, p.status.PodIP)
		}
		if p.status.PodIP != "" && p.has((*container).shownRunning) {
			if p.ip != p.status.PodIP {
				p.ipSince = c.now
			}
			p.ip, p.hadHostIP = p.status.PodIP, p.hadHostIP || p.status.HostIP != ""
		}
	},
	due: func(c check, p *pod) {
		runs := func(p *pod) bool {
			return !p.gone && !p.spec.hostNetwork && p.running()
		}
		if !runs(p) || p.stopping(c.now) {
			return
		}
		if p.hadHostIP && p.status.HostIP == "" && c.syncOverdue(p, "host-ip-lost", p.addressed.Time, Unhurried) {
			c.broken(p, nil, "host-ip-lost", "has a container running, and no longer a host IP.")
		}
		if p.status.PodIP == "" {
			if c.syncOverdue(p, "no-ip", p.addressed.Time, Unhurried) {
				c.broken(p, nil, "no-ip", "has a container running, and no IP address.")
			}
			return
		}
		others := p.node.newestPods()
		if i := slices.IndexFunc(others, func(other *pod) bool {
			return other.addressed.before(p.addressed) && other.status != nil && other.status.PodIP == p.status.PodIP && runs(other) && !other.stopping(c.now)
		}); i >= 0 && c.overdue(p, "ip-shared", p.addressed.Time, Unhurried) {
			c.broken(p, nil, "ip-shared", "has the address %s, and so has pod %q.", p.status.PodIP, others[i].name)
		}
	},
}

package lifecycle

import (
	"maps"
	"slices"
	"time"
)

// Collected is how long a node may keep something of a pod that has gone: two garbage collections, and time to act.
const Collected = 2*time.Minute + Prompt

var nothingLeaks = Rule{
	ID: NothingLeaks, Source: collection,
	Claim: "Two garbage collections after a pod has gone, its node has no container, sandbox, cgroup, mount, folder, log, IP address or host-port rule of it.",
	Needs: "a pod that has gone, and a search of its node",
	Exceptions: []string{
		"The time begins again after a fault.",
		"Logs are seen only under /var/log/pods, addresses only if the CNI plugin host-local gives them, and host-port rules only in iptables.",
	},
	traces: func(c check, p *pod, left string, asked Moment) {
		n := p.node
		if p.leftOver = left != ""; !p.leftOver {
			c.held(p)
		} else if n.inForce == 0 && !n.unready.open() && asked.Time.Sub(latest(p.updated.Time, n.quiet)) >= Collected {
			c.broken(p, nil, "left-on-node", "went minutes ago, and its node still has these of it: %s.", left)
		}
	},
	end: func(c check, p *pod) {
		if p.leftOver && !c.said(p, "left-on-node") {
			c.notJudged(p, endedTooSoon)
		}
	},
}

func (t Traces) applyTo(m *Model) {
	for _, name := range slices.Sorted(maps.Keys(t.Left)) {
		for _, c := range m.checks {
			if p := m.byName[name]; c.rule.traces != nil && p != nil && p.gone {
				c.rule.traces(c, p, t.Left[name], t.Asked)
			}
		}
	}
}

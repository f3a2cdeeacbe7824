package lifecycle

var kubeletStaysUp = Rule{
	ID: KubeletStaysUp, Source: kubeletDocs,
	Claim:      "A kubelet does not exit, unless a fault makes it, and then it comes back.",
	Needs:      "a kubelet that was asked twice when it had started",
	Exceptions: []string{"A few exits before the kubelet's first answer after a fault are not seen."},
	sameKubelet: func(c check, p *pod, same bool) {
		c.expect(same, p, nil, "kubelet-exited", "is on a node whose kubelet exited and started again, with no fault.")
	},
}

func (e KubeletExits) applyTo(m *Model) {
	for _, c := range m.checks {
		if c.rule.sameKubelet != nil {
			c.brokenOn(m.node(e.Node), "kubelet-not-back", "exits each time that it starts: "+e.LastWords)
		}
	}
}

// applyKubeletStart compares what a kubelet says of its start with what was last heard.
func (m *Model) applyKubeletStart(n *node, counts ProbeCounts) {
	if counts.KubeletStarted.IsZero() {
		return
	}
	if n.startAsked.happened() && !n.fault.since(n.startAsked) && len(n.pods) > 0 {
		for _, c := range m.checks {
			if c.rule.sameKubelet != nil {
				c.rule.sameKubelet(c, n.pods[0], counts.KubeletStarted.Equal(n.started))
			}
		}
	}
	n.started, n.startAsked = counts.KubeletStarted, counts.Asked
}

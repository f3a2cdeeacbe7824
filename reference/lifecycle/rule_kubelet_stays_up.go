package lifecycle

import (
	"fmt"
	"maps"
	"slices"
)

var kubeletStaysUp = Rule{
	ID: KubeletStaysUp, Source: kubeletDocs,
	Claim:      "A kubelet does not exit, unless a fault makes it, and then it comes back. Within two minutes, its node is Ready again.",
	Needs:      "a kubelet that was asked twice when it had started",
	Exceptions: []string{"A few exits before the kubelet's first answer after a fault are not seen, unless they are panics."},
	sameKubelet: func(c check, p *pod, same bool) {
		c.expect(same, p, nil, "kubelet-exited", "is on a node whose kubelet exited and started again, with no fault.")
	},
}

func (e KubeletExits) applyTo(m *Model) {
	for _, c := range m.checks {
		if c.rule.sameKubelet != nil {
			c.brokenOn(m.node(e.Node), "kubelet-not-back", "has exited by itself, with these last words: "+e.LastWords)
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

// expectNodesReady blames, at the end of a history, each kubelet that answers and whose node has long been unready with no fault in force.
func (m *Model) expectNodesReady() {
	for _, name := range slices.Sorted(maps.Keys(m.nodes)) {
		n := m.nodes[name]
		unready := m.now.Time.Sub(latest(n.unready.begin.Time, n.quiet))
		for _, c := range m.checks {
			if c.rule.sameKubelet != nil && n.unready.open() && n.inForce == 0 && unready >= 2*Stall && m.now.Time.Sub(n.startAsked.Time) < Stall {
				c.brokenOn(n, "node-not-ready", fmt.Sprintf("answers, and its node has not been Ready for %.0f s, with no fault in force.", unready.Seconds()))
			}
		}
	}
}

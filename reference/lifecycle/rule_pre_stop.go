package lifecycle

import "time"

// unseenPreStop is how long a preStop hook that keeps no journal may delay SIGTERM.
func (k *containerSpec) unseenPreStop(grace time.Duration) time.Duration {
	switch {
	case k.preStop == nil || k.journals(PreStop):
		return 0
	case k.preStop.sleeps > 0:
		return min(k.preStop.sleeps, grace)
	}
	return grace
}

var preStopHook = Rule{
	ID: PreStopHook, Source: hooks,
	Claim: "A preStop hook runs once when the kubelet stops a container, and returns before SIGTERM.",
	Needs: "a container that was stopped, with a preStop hook that is journaled, or that sleeps",
	Exceptions: []string{
		"SIGTERM does not wait for the hook beyond the grace period.",
		"The kubelet chooses the grace period, which may be none, of a pod that it evicts, rejects or shuts down, or that was deleted by force.",
		"A fault may interrupt the hook, and the next kubelet may run it again.",
	},
	CodeOnly: map[string]string{"repeated": atLeastOnce},
	line: func(c check, p *pod, k *container, r *run, l Line) {
		switch {
		case l.Action == PreStop && l.Detail == "begin" && r.preStop.calls > 1:
			c.expect(p.node.fault.since(r.asked) || p.shortened.happened(), p, k, "repeated", "got its preStop hook a second time.")
		case l.Action == Term && r.term == c.now && k.preStop != nil:
			expectPreStop(c, p, k, r, c.now.Time)
		}
	},
	container: func(c check, p *pod, k *container) {
		if i := k.instance(); k.preStop != nil && !k.journals(Start) && i != nil && i.shownEnded == c.now {
			if i.signalled() {
				expectPreStop(c, p, k, nil, i.diedBy(p))
			} else if p.interrupted(c.now) {
				c.notJudged(p, ownExitOrKill)
			}
		}
	},
}

// expectPreStop judges a container that had got SIGTERM by a time.
func expectPreStop(c check, p *pod, k *container, r *run, signalled time.Time) {
	at, h := c.now, hook{}
	if r != nil {
		h = r.preStop
	}
	c.expectEventually(p, k, question{what: "got SIGTERM before its preStop hook had run to its end.", wait: Prompt, early: p.terminal, ask: func() answer {
		ends, known := p.graceEnds(k, r, at)
		s, stopping := p.stop(at)
		if r != nil && !stopping {
			s.began, stopping = r.failedProbe()
		}
		// A call that failed before the stop was a probe's.
		callFailed := r != nil && r.began.before(k.execFailed) && (!stopping || k.execFailed.Time.After(s.began.Add(-slack)))
		switch {
		case h.calls > 0 && !h.running():
			return answer{}
		case !known || p.node.runtimeRestart.near(at) || h.calls > 0 && p.node.fault.since(h.began) || callFailed:
			return answer{unknown: "the kubelet chose a pod's grace period, or a fault met its hook"}
		case signalled.After(ends.Add(-slack)) && (h.calls > 0 || !k.journals(PreStop)), p.spec.grace == 0:
			return answer{}
		case h.calls == 0 && p.spec.grace <= Prompt/2 && signalled.After(ends):
			return answer{unknown: "a grace period may have been over before its hook could begin"}
		case k.journals(PreStop) && h.calls == 0:
			return answer{symptom: "skipped"}
		case k.journals(PreStop):
			return answer{symptom: "cut-short"}
		case k.takesAtLeast(k.preStop) > slack && stopping && signalled.After(s.began.Add(-CatchUp)):
			return brokenUnless(signalled.Sub(s.began) >= k.preStop.sleeps-slack, "cut-short")
		}
		return answer{unknown: "a hook keeps no journal"}
	}})
}

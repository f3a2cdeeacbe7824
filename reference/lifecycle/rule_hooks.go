package lifecycle

import "time"

var postStartHook = Rule{
	ID: PostStartHook, Source: hooks,
	Claim:      "A postStart hook runs once for each start. The container is not shown as running until the hook returns, and is killed if it fails.",
	Needs:      "a container with a postStart hook that is journaled, or that sleeps",
	Exceptions: []string{"A hook that a fault interrupted may be delivered again."},
	line: func(c check, p *pod, k *container, r *run, l Line) {
		if l.Action == PostStart && l.Detail == "begin" {
			c.expect(r.postStart.calls == 1 || !r.postStart.ended.happened() && p.node.fault.since(r.began), p, k, "repeated", "got its postStart hook a second time in one run.")
		}
	},
	container: expectPostStart,
	due: func(c check, p *pod) {
		for _, k := range p.containers {
			r := k.run()
			if r != nil && r.postStart.failed && r.alive(p, k) && !r.asked.happened() && !p.node.fault.since(r.began) &&
				c.overdue(p, "failure-ignored", r.postStart.ended.Time.Add(k.unseenPreStop(p.spec.grace)), Prompt) {
				c.broken(p, k, "failure-ignored", "failed its postStart hook, and was not killed.")
			}
		}
	},
}

func expectPostStart(c check, p *pod, k *container) {
	i, at := k.instance(), c.now
	if k.postStart == nil || i == nil || i.shownRunning != at {
		return
	}
	symptom := "shown-running-first"
	if p.node.fault.near(i.began(p)) {
		symptom = "lost-in-restart"
	}
	if !k.journals(PostStart) {
		if k.postStart.sleeps > slack && isSet(i.startedAt) && !p.stopping(at) && i.run != nil {
			c.expect(at.Time.Sub(i.run.began.Time) >= k.postStart.sleeps-slack, p, k, symptom, "was shown as running before its postStart hook can have returned.")
		} else {
			c.notJudged(p, "a hook keeps no journal")
		}
		return
	}
	c.expectEventually(p, k, question{what: "was shown as running, and its postStart hook had not run to its end.", ask: func() answer {
		switch r := i.run; {
		case r == nil:
			return answer{unknown: "a container's status could not be matched with its journal"}
		case noLaterThan(r.postStart.ended, at) || noLaterThan(r.exit, at) || p.stopping(at) && r.postStart.calls > 0:
			return answer{}
		case r.postStart.calls == 0 && symptom != "lost-in-restart":
			return answer{symptom: "skipped"}
		}
		return answer{symptom: symptom}
	}})
}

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
	line: func(c check, p *pod, k *container, r *run, l Line) {
		switch {
		case l.Action == PreStop && l.Detail == "begin" && r.preStop.calls > 1:
			c.expect(p.node.fault.since(r.asked) || p.shortened.happened(), p, k, "repeated", "got its preStop hook a second time.")
		case l.Action == Term && r.term == c.now && k.preStop != nil:
			expectPreStop(c, p, k, r, c.now.Time)
		}
	},
	container: func(c check, p *pod, k *container) {
		if i := k.instance(); k.preStop != nil && !k.journals(Start) && i != nil && i.shownEnded == c.now && (i.end.ExitCode == 143 || i.end.ExitCode == failedCode) {
			expectPreStop(c, p, k, nil, i.diedBy(p))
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
		switch {
		case h.calls > 0 && !h.running():
			return answer{}
		case !known || p.node.runtimeRestart.near(at) || h.calls > 0 && p.node.fault.since(h.began):
			return answer{unknown: "the kubelet chose a pod's grace period, or a fault met its hook"}
		case signalled.After(ends.Add(-slack)) && (h.calls > 0 || !k.journals(PreStop)), p.spec.grace == 0:
			return answer{}
		case k.journals(PreStop) && h.calls == 0:
			return answer{symptom: "skipped"}
		case k.journals(PreStop):
			return answer{symptom: "cut-short"}
		case k.preStop.sleeps > slack && stopping && (r == nil || r.asked.Time.After(s.began.Add(-CatchUp))):
			return brokenUnless(signalled.Sub(s.began) >= k.preStop.sleeps-slack, "cut-short")
		}
		return answer{unknown: "a hook keeps no journal"}
	}})
}

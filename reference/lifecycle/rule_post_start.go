package lifecycle

const atLeastOnce = "The docs promise only that a hook is delivered at least once."

var postStartHook = Rule{
	ID: PostStartHook, Source: hooks,
	Claim:      "A postStart hook runs once for each start. The container is not shown as running until the hook returns, and is killed if it fails.",
	Needs:      "a container with a postStart hook that is journaled, or that sleeps",
	Exceptions: []string{"A hook that a fault interrupted may be delivered again."},
	CodeOnly:   map[string]string{"repeated": atLeastOnce},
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

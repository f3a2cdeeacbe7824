package lifecycle

import "time"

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
			if since, failed := k.ignoredPostStart(p); failed && c.overdue(p, "failure-ignored", since, Prompt) {
				c.broken(p, k, "failure-ignored", "failed its postStart hook, and was not killed.")
			}
		}
	},
}

// ignoredPostStart returns by when a running container whose hook has failed should have been stopped.
func (k *container) ignoredPostStart(p *pod) (time.Time, bool) {
	r, i := k.run(), k.instance()
	switch {
	case r != nil && (r.asked.happened() || !r.alive(p, k)):
	case r != nil && r.postStart.failed:
		return r.postStart.ended.Time.Add(k.unseenPreStop(p.spec.grace)), !p.node.fault.since(r.began)
	// The event names neither the container nor the run, so there must be only one that it can be about.
	case k.hookFailed.happened() && k.shownRunning() && i != nil && i.count == 0 && !p.has(func(other *container) bool { return other != k && other.postStart != nil }):
		return k.hookFailed.Time.Add(p.spec.grace), !p.node.fault.near(i.began(p)) || k.hookFailed.Time.Add(p.spec.grace+Prompt).Before(p.node.fault.begin.Time)
	}
	return time.Time{}, false
}

func expectPostStart(c check, p *pod, k *container) {
	i, at := k.instance(), c.now
	if k.postStart == nil || i == nil || i.shownRunning != at {
		return
	}
	symptom := "shown-running-first"
	// A restart can lose the hook only of a pod that was there, and a power cut leaves no start under way.
	n := p.node
	met := func(s span) bool {
		endedByCut := !n.cut.begin.before(s.begin) && !s.since(n.cut.end) && !n.cut.since(i.began(p))
		return s.since(p.arrived) && s.near(i.began(p)) && !endedByCut
	}
	if met(n.runtimeRestart) || met(n.restart) {
		symptom = "lost-in-restart"
	}
	if !k.journals(PostStart) {
		if k.takesAtLeast(k.postStart) > slack && isSet(i.startedAt) && !p.stopping(at) && (i.run != nil || p.status.StartTime != nil && !p.mirror) {
			c.expect(at.Time.Sub(i.beganAfter(p)) >= k.postStart.sleeps-slack, p, k, symptom, "was shown as running before its postStart hook can have returned.")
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

package lifecycle

var deadline = Rule{
	ID: Deadline, Source: podAPI,
	Claim:      "A pod fails with DeadlineExceeded once activeDeadlineSeconds have passed since its start time, and not before.",
	Needs:      "a pod with activeDeadlineSeconds",
	Exceptions: []string{"A pod that had ended, or had another cause to stop, by then."},
	status: func(c check, p *pod) {
		soonest, _, _ := p.deadline()
		switch {
		case !p.newlyTerminal():
		case p.status.Reason == deadlineExceeded:
			c.expect(p.pastDeadline(c.now.Time), p, nil, "too-soon", "failed with DeadlineExceeded, and no deadline had passed.")
		case p.pastDeadline(c.now.Time) && !p.abandoned && !p.givenUp.happened() && !p.deleted.happened() && !p.shutDown.happened():
			if stopped := p.has(func(k *container) bool { return k.role == regular && k.stoppedForDeadline(p) }); stopped && p.node.fault.near(Moment{Time: soonest}) {
				c.notJudged(p, "a fault met a pod's deadline")
			} else {
				c.expect(!stopped, p, nil, "wrong-outcome", "was stopped at its deadline, and is %s with the reason %q.", p.status.Phase, p.status.Reason)
			}
		}
	},
	due: func(c check, p *pod) {
		if _, by, has := p.deadline(); has && !p.terminal() && !p.deleted.happened() && !p.postStartRunning() &&
			c.overdue(p, "outlived", p.stoppedBy(stop{by, p.spec.grace}), Prompt+p.lag()) {
			c.broken(p, nil, "outlived", "has activeDeadlineSeconds %d, and is still %s long after.", *p.spec.deadline, p.status.Phase)
		}
	},
}

// stoppedForDeadline reports whether nothing but its pod's deadline explains that a container was stopped, or is not restarted.
func (k *container) stoppedForDeadline(p *pod) bool {
	if r := k.run(); r != nil && r.term.happened() {
		return p.pastDeadline(r.term.Time) && k.failed(p, r, nil) == refuted && !k.reshaped.happened() && !p.restartedAll.happened()
	}
	i := k.instance()
	return i != nil && i.end != nil && k.restartsAfter(i.end.ExitCode) && !p.node.cut.since(i.shown)
}

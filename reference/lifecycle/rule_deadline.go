package lifecycle

var deadline = Rule{
	ID: Deadline, Source: podAPI,
	Claim:      "A pod fails with DeadlineExceeded once activeDeadlineSeconds have passed since its start time, and not before.",
	Needs:      "a pod with activeDeadlineSeconds",
	Exceptions: []string{"A pod that had ended, or had another cause to stop, by then."},
	status: func(c check, p *pod) {
		_, by, _ := p.deadline()
		s, _ := p.stop(c.now)
		switch {
		case !p.newlyTerminal():
		case p.status.Reason == deadlineExceeded:
			c.expect(p.pastDeadline(c.now.Time), p, nil, "too-soon", "failed with DeadlineExceeded, and no deadline had passed.")
		case p.spec.deadline != nil && s.began.Equal(by) && c.now.Time.Sub(by) > slack && !p.abandoned && !p.givenUp.happened() && !p.deleted.happened() && !p.node.fault.since(p.arrived):
			c.expect(!p.has(func(k *container) bool { r := k.run(); return r != nil && r.term.happened() && k.role == regular }),
				p, nil, "wrong-outcome", "was stopped at its deadline, and is %s with the reason %q.", p.status.Phase, p.status.Reason)
		}
	},
	due: func(c check, p *pod) {
		if _, by, has := p.deadline(); has && !p.terminal() && !p.deleted.happened() && p.postStartRunning() == nil &&
			c.overdue(p, "outlived", p.stoppedBy(stop{by, p.spec.grace}), Prompt+p.lag()) {
			c.broken(p, nil, "outlived", "has activeDeadlineSeconds %d, and is still %s long after.", *p.spec.deadline, p.status.Phase)
		}
	},
}

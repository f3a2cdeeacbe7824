package lifecycle

var unreadyHasCause = Rule{
	ID: UnreadyHasCause, Source: probes,
	Claim: "A running container turns unready only once its readiness probe has failed as often as its threshold, and it stays started.",
	Needs: "a running container that turned unready",
	Exceptions: []string{
		"Its pod is stopping, or it is dying.",
		"What a kubelet restart does to readiness is for readiness-kept to judge. Started may turn false then.",
	},
	container: func(c check, p *pod, k *container) {
		if k.was == nil || !k.created() || !k.shownRunning() || k.was.State.Running == nil || p.node.justRestarted(c.now) && k.instance().inherited(p) {
			return
		}
		if k.was.Ready && !k.status.Ready {
			expectReadinessFailed(c, p, k, "unready-for-nothing", "turned unready although its readiness probe had not failed as often as its threshold.")
		}
		if i := k.instance(); isStarted(k.was) && !isStarted(k.status) && i.unstarted == "" && !p.stopping(c.now) {
			c.expectEventually(p, k, question{what: "still runs, and is no longer started.", wait: Prompt, ask: func() answer {
				return brokenUnless(i.unstarted != "" || i.end != nil || i.run != nil && i.run.lastLine == i.run.exit, "no-longer-started")
			}})
		}
	},
}

// expectReadinessFailed expects a cause for the running container's turn to unready.
func expectReadinessFailed(c check, p *pod, k *container, symptom, what string) {
	i, at := k.instance(), c.now
	since, unstarted := at.Time.Add(-Prompt-p.lag()), !isStarted(k.status)
	c.expectEventually(p, k, question{what: what, ask: func() answer {
		s, stopping := p.stop(c.now)
		dying := i.end != nil && i.diedBy(p).Sub(at.Time) < CatchUp || i.run != nil && (noLaterThan(i.run.exit, at) || noLaterThan(i.run.asked, at))
		// A container that was wrongly shown as ready is only being put right.
		if dying || stopping && s.began.Sub(at.Time) < CatchUp || p.pastDeadline(at.Time) || unstarted && i.unstarted != "" || i.unearned {
			return answer{}
		}
		switch k.evidenceFor(p, i.run, claim{kind: readiness, verdict: fail, at: at, began: i.began(p).Time.Add(-slack), since: since}) {
		case borneOut:
			return answer{}
		case unseen:
			return answer{unknown: noCounts}
		}
		return answer{symptom: symptom}
	}})
}

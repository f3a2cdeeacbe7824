package lifecycle

import "time"

const unreadyForNothing, passOverwritten = "unready-for-nothing", "pass-overwritten"

// overwrite is the race in which a sync begins before a probe passes, and stores its status after. The next sync puts the flag right.
type overwrite struct {
	// before is the change of the flag before its last.
	before Moment
	blamed bool
}

// mayExplain reports whether that could be why the flag has just turned false. It is blamed only once for a flag.
func (o *overwrite) mayExplain(now Moment) bool {
	may := !o.blamed && now.Time.Sub(o.before.Time) < CatchUp
	o.blamed = o.blamed || may
	return may
}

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
			expectReadinessFailed(c, p, k, unreadyForNothing, "turned unready although its readiness probe had not failed as often as its threshold.")
		}
		if i := k.instance(); isStarted(k.was) && !isStarted(k.status) && i.unstarted == "" && !p.stopping(c.now) {
			at, raced := c.now, k.probes[startup] != nil && i.startedRace.mayExplain(c.now)
			c.expectEventually(p, k, question{what: "still runs, and is no longer started.", wait: Prompt, ask: func() answer {
				symptom := "no-longer-started"
				if raced && at.before(i.started) {
					symptom = passOverwritten
				}
				return brokenUnless(i.unstarted != "" || i.end != nil || i.run != nil && i.run.lastLine == i.run.exit, symptom)
			}})
		}
	},
}

// expectReadinessFailed expects a cause for the running container's turn to unready.
func expectReadinessFailed(c check, p *pod, k *container, symptom, what string) {
	i, at := k.instance(), c.now
	since, unstarted := at.Time.Add(-Prompt-p.lag()), !isStarted(k.status)
	raced, wait := symptom == unreadyForNothing && (k.probes[readiness] != nil || k.probes[startup] != nil) && i.readyRace.mayExplain(at), time.Duration(0)
	if raced {
		wait = Prompt
	}
	c.expectEventually(p, k, question{what: what, wait: wait, ask: func() answer {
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
		if raced && at.before(i.ready) {
			return answer{symptom: passOverwritten}
		}
		return answer{symptom: symptom}
	}})
}

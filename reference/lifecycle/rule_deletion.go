package lifecycle

import "time"

var deletion = Rule{
	ID: Deletion, Source: podLifecycle,
	Claim: "A deleted pod starts nothing more, and stays in the API until it has ended. One that was deleted by force is stopped within seconds, and so is each pod in a graceful shutdown.",
	Needs: "a pod that was deleted or shut down",
	Exceptions: []string{
		"A start that was under way may finish, and a sidecar may be restarted while it waits for its turn.",
		"A client, or the control plane on a lost node, may take a terminating pod from the API.",
		"A node may lose power before its kubelet has reported what a shutdown did to a pod, which then runs again.",
	},
	status: func(c check, p *pod) {
		if p.gone && p.terminal() || p.newlyTerminal() && p.shutDown.happened() {
			c.held(p)
		}
		if asked := p.deleteRequests > 1 || p.deleted.before(p.deleteRequested); p.shortened == c.now && p.forced && !p.abandoned && !p.mirror && !p.node.unready.since(p.deleted) {
			if c.sources.DeleteRequests {
				c.expect(asked, p, nil, "removed-early", "was taken from the API before it had ended, and no client had asked for that.")
			} else {
				c.notJudged(p, "the history does not record who deleted a pod")
			}
		}
	},
	line: func(c check, p *pod, k *container, _ *run, l Line) {
		before := lastOf(k.runs, 1)
		if l.Action != Start || !p.deleted.happened() || p.mirror || p.gone && p.outcome != "" || k.role == sidecar {
			return
		}
		// Once the kubelet has stopped it for the deletion, no earlier sync can be under way.
		stopped := before != nil && before.asked.Time.Sub(p.deleted.Time) > -time.Second/2 && k.failed(p, before, nil) == refuted && !k.reshaped.happened()
		expectNoStart(c, p, k, c.now.Time, stopped)
	},
	container: func(c check, p *pod, k *container) {
		hooked := p.has(func(k *container) bool { return k.postStart != nil })
		if i := k.instance(); !k.journals(Start) && i != nil && i.shown == c.now && isSet(i.startedAt) && p.deleted.happened() && !p.mirror && k.role != sidecar && !hooked && i.count > 0 {
			expectNoStart(c, p, k, i.began(p).Time.Add(-p.unseenStops()), false)
		}
	},
	due: func(c check, p *pod) {
		for _, k := range p.containers {
			if p.forced && !p.mirror && k.mayRun(p) && !p.postStartRunning() {
				expectGone(c, p, k)
			}
		}
		switch {
		case !p.shutDown.happened() || p.terminal() || p.gone || p.postStartRunning():
		case p.shutDown.before(p.node.cut.begin):
			c.notJudged(p, "the power went off before the kubelet had reported a shutdown")
		case c.overdue(p, "survived-shutdown", p.stoppedBy(stop{p.node.shutdown.end.Time, 0}), Unhurried):
			c.broken(p, nil, "survived-shutdown", "was running when its node shut down, and is still %s.", p.status.Phase)
		}
	},
}

// expectNoStart judges a start in a deleted pod. surely is set if no sync from before the deletion can have made it.
func expectNoStart(c check, p *pod, k *container, began time.Time, surely bool) {
	if surely || began.Sub(latest(p.deleted.Time, p.syncFree(), p.node.runtimeRestart.end.Time)) > Prompt+2*p.lag() {
		c.expectEventually(p, k, question{what: "started after its pod had been deleted.", ask: func() answer { return answer{symptom: "started-after-deletion"} }})
	}
}

// expectGone expects a container of a pod that was deleted by force to stop. A stop that had begun keeps its grace period.
func expectGone(c check, p *pod, k *container) {
	since := latest(p.deleted.Time, p.node.quiet).Add(2 * leastGrace)
	r := k.run()
	if _, most := k.graceAlone(p, r); r != nil && r.asked.happened() && r.asked.Time.Before(p.deleted.Time.Add(-time.Second/2)) || r == nil && k.failed(p, nil, k.instance()) != refuted {
		since = since.Add(most + p.firstGrace)
	} else if p.firstGrace > 0 {
		since = p.stoppedBy(stop{p.deleted.Time, p.firstGrace})
	}
	switch {
	case !c.overdue(p, "still-runs", since, Prompt):
	case k.runsAfter(p, since.Add(Prompt), c):
		c.broken(p, k, "still-runs", "still runs, long after its pod was deleted by force.")
	case c.ended:
		c.notJudged(p, "the runtime was not read after a deletion by force")
	}
}

package lifecycle

import (
	"slices"
	"time"
)

var gracePeriod = Rule{
	ID: GracePeriod, Source: podLifecycle,
	Claim: "A container that is to stop gets SIGTERM at once, and SIGKILL neither before its grace period ends nor long after.",
	Needs: "a container that the kubelet stopped",
	Exceptions: []string{
		"The kubelet chooses the grace period of a pod that it evicts, rejects or shuts down, or that was deleted by force. Such a pod may get SIGKILL alone.",
		"After a restart of the kubelet or the runtime, the grace period may begin again.",
		"A container that had only just started may miss SIGTERM.",
		"A container gets up to 2 s more after its preStop hook, or after waiting for its turn.",
	},
	line: func(c check, p *pod, _ *container, _ *run, l Line) {
		if l.Action == Term {
			c.held(p)
		}
	},
	container: func(c check, p *pod, k *container) {
		for _, i := range k.instances {
			if i.shownEnded == c.now && i.end.ExitCode == failedCode && i.end.Reason != "OOMKilled" && !i.lost() && !p.node.cut.since(i.began(p)) {
				expectGrace(c, p, k, i)
			}
		}
	},
	due: func(c check, p *pod) {
		s, stopping := p.stop(c.now)
		for _, k := range p.containers {
			expectKilled(c, p, k)
			if r := k.run(); stopping && r != nil && r.alive(p, k) && !r.term.happened() && !p.gone && !p.givenUp.happened() && !p.shutDown.happened() {
				expectSignalled(c, p, k, r, s)
			}
		}
		if stopping && p.shortened.happened() && p.has(func(k *container) bool {
			return k.mayRun(p) && k.runsAfter(p, p.shortened.Time.Add(p.grace+2*leastGrace), c)
		}) &&
			c.overdue(p, "shorter-grace-ignored", p.shortened.Time.Add(p.grace+leastGrace), Prompt) {
			c.broken(p, nil, "shorter-grace-ignored", "had its grace period cut from %s to %s, and still runs.", p.firstGrace, p.grace)
		}
	},
}

// runsAfter reports whether a container that may be running is known to have been so at a time. For Pending, it may yet be.
func (k *container) runsAfter(p *pod, at time.Time, c check) bool {
	r := k.run()
	return c.pending != nil || !p.gone && !p.terminal() || k.inRuntime.Time.After(at) || r != nil && r.aliveAt(p, k).After(at)
}

// expectGrace judges an instance that SIGKILL ended.
func expectGrace(c check, p *pod, k *container, i *instance) {
	at := c.now
	c.expectEventually(p, k, question{what: "got SIGKILL before its grace period had ended, or with no SIGTERM.", ask: func() answer {
		r := i.run
		ends, known := p.graceEnds(k, r, at)
		s, stopping := p.stop(at)
		switch died := i.diedBy(p); {
		case r != nil && r.exit.happened(), r == nil && k.journals(Start):
			return answer{} // That was its own exit code, or it was killed before its first line.
		case !known:
			return answer{unknown: "the kubelet chose a pod's grace period"}
		case stopping && died.Before(s.began) && (r == nil || !r.asked.happened()):
			return answer{} // It died first, and no-unexplained-restart asks why.
		case r != nil && !r.term.happened() && !k.ownStopSignal && stopping && s.grace >= 2*slack && s.began.Sub(r.began.Time) > slack && !p.node.fault.since(Moment{Seq: r.lastLine.Seq}.orAfter(p.deleted)):
			return answer{symptom: "no-sigterm"}
		default:
			return brokenUnless(!died.Before(ends.Add(-slack)), "killed-early")
		}
	}})
}

func (m Moment) orAfter(other Moment) Moment {
	if m.before(other) {
		return other
	}
	return m
}

// expectKilled expects a container that got SIGTERM not to outlive its grace period.
func expectKilled(c check, p *pod, k *container) {
	for _, r := range k.runs {
		if !r.asked.happened() {
			continue
		}
		_, most := k.graceAlone(p, r)
		if p.deleted.happened() && !r.asked.Time.Before(p.deleted.Time.Add(-CatchUp)) && p.firstGrace > 0 && !k.killedByProbes() {
			most = p.firstGrace
		} else {
			most = max(most, p.firstGrace)
		}
		ends := r.asked.Time.Add(most + 2*leastGrace)
		if p.node.fault.since(r.asked) && !p.node.shutdown.since(r.asked) {
			ends = p.node.quiet.Add(most + 2*leastGrace + Unhurried)
		}
		// The runtime keeps this time, so a slow kubelet is no excuse.
		outlived := p.node.inForce == 0 && r.aliveAt(p, k).Sub(ends) > Prompt/2
		if outlived || r.alive(p, k) && !p.gone && k.inRuntime.happened() && c.overdue(p, "killed-late", ends, Prompt) && k.inRuntime.Time.After(ends) {
			c.broken(p, k, "killed-late", "was told to stop with a grace period of %s, and ran on long after it.", most)
		}
	}
}

// expectSignalled expects SIGTERM for a run of a pod that is stopping.
func expectSignalled(c check, p *pod, k *container, r *run, s stop) {
	if k.ownStopSignal || s.began.Sub(r.began.Time) < slack {
		return
	}
	since, symptom := s.began.Add(k.unseenPreStop(s.grace)), "not-signalled"
	for _, other := range p.containers {
		o := other.run()
		switch {
		case o != nil && other == k && o.preStop.running():
			since = latest(since, o.preStop.began.Time.Add(s.grace))
		case o != nil && other == k:
			since = latest(since, o.preStop.ended.Time)
		case p.stopsBefore(other, k) && !other.created() && other.role == sidecar:
			symptom = "waits-for-sidecar-that-never-ran"
		case p.stopsBefore(other, k) && o != nil && o.exit.happened():
			since = latest(since, o.exit.Time)
		case p.stopsBefore(other, k) && (other.mayRun(p) || o != nil && o.asked.happened()):
			since = latest(since, latest(s.began, p.node.quiet).Add(s.grace))
		}
		if o != nil && o.asked.happened() && o.asked.Time.Before(s.began) || o != nil && o.postStart.calls > 0 {
			since = latest(since, p.syncFree())
		}
	}
	if hooked := p.postStartRunning(); hooked != nil {
		symptom = "held-up-by-post-start"
	}
	if c.overdue(p, symptom, since, Prompt+p.unseenStops()) {
		c.broken(p, k, symptom, "gets no SIGTERM, although its pod is stopping and it has nothing to wait for.")
	}
}

// stopsBefore reports whether a sidecar must wait for another container.
func (p *pod) stopsBefore(other, k *container) bool {
	return k.role == sidecar && (other.role == regular || other.role == sidecar && slices.Index(p.containers, other) > slices.Index(p.containers, k))
}

var sidecarsStopLast = Rule{
	ID: SidecarsStopLast, Source: sidecars,
	Claim: "When a pod stops, its sidecars get SIGTERM after its other containers have ended, and in reverse order.",
	Needs: "a pod with a sidecar that was stopped",
	Exceptions: []string{
		"Once the grace period is over, all that is left is stopped at once.",
		"A sidecar that is stopped alone, for its own probe or image, waits for nothing.",
	},
	line: func(c check, p *pod, k *container, r *run, l Line) {
		if l.Action == Term && r.term == c.now && k.role == sidecar {
			expectLast(c, p, k, r, c.now.Time)
		}
	},
	container: func(c check, p *pod, k *container) {
		if i := k.instance(); k.role == sidecar && !k.journals(Start) && i != nil && i.shownEnded == c.now && i.end.ExitCode == 143 {
			expectLast(c, p, k, nil, i.diedBy(p))
		}
	},
}

// expectLast judges a sidecar that had got SIGTERM by a time.
func expectLast(c check, p *pod, k *container, r *run, signalled time.Time) {
	at := c.now
	for _, other := range p.containers {
		o, i := other.run(), other.instance()
		if !p.stopsBefore(other, k) || o == nil && i == nil {
			continue
		}
		endedFirst := o != nil && r != nil && !o.alive(p, other)
		c.expectEventually(p, k, question{what: "got SIGTERM while " + quote(other.name) + " still ran, with time left in the grace period.", wait: Prompt, ask: func() answer {
			s, stopping := p.stop(at)
			ends, known := p.graceEnds(k, nil, at)
			alone := !stopping || s.began.Sub(signalled) > CatchUp || reaches(k.reshaped, at) ||
				k.probeFailed(p, death{run: r, began: Moment{1, p.arrived.Time}, at: at}) != refuted
			switch {
			case endedFirst || alone || known && signalled.After(ends.Add(-slack)):
				return answer{}
			case !known:
				return answer{unknown: "the kubelet chose a pod's grace period"}
			case o != nil && r != nil && at.before(o.lastLine) && (o.lastLine == o.exit || o.lastLine == o.term),
				o != nil && o.aliveAt(p, other).Sub(signalled) > time.Second, o == nil && i.end != nil && i.diedAfter(p).After(signalled):
				return answer{symptom: "sidecar-first"}
			case o != nil && o.alive(p, other) || o == nil && i.end == nil:
				return answer{unknown: endedTooSoon}
			}
			return answer{}
		}})
	}
}

var deletion = Rule{
	ID: Deletion, Source: podLifecycle,
	Claim: "A deleted pod starts nothing more, and stays in the API until it has ended. One that was deleted by force is stopped within seconds, and so is each pod in a graceful shutdown.",
	Needs: "a pod that was deleted or shut down",
	Exceptions: []string{
		"A start that was under way may finish, and a sidecar may be restarted while it waits for its turn.",
		"A client, or the control plane on a lost node, may take a terminating pod from the API.",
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
		stopped := before != nil && before.asked.Time.Sub(p.deleted.Time) > -time.Second/2 && !k.stoppedAlone() && !k.reshaped.happened()
		late := c.now.Time.Sub(latest(p.deleted.Time, p.syncFree(), p.node.runtimeRestart.end.Time)) > Prompt+2*p.lag()
		if stopped || late {
			c.expectEventually(p, k, question{what: "started after its pod had been deleted.", ask: func() answer { return answer{symptom: "started-after-deletion"} }})
		}
	},
	due: func(c check, p *pod) {
		for _, k := range p.containers {
			since := latest(p.deleted.Time, p.node.quiet).Add(2 * leastGrace)
			if p.forced && p.firstGrace == 0 && !p.mirror && k.mayRun(p) && p.postStartRunning() == nil && !k.stopBegunBefore(p.deleted) &&
				c.overdue(p, "still-runs", since, Prompt) && k.runsAfter(p, since.Add(Prompt), c) {
				c.broken(p, k, "still-runs", "still runs, long after its pod was deleted by force.")
			}
		}
		if p.shutDown.happened() && !p.terminal() && !p.gone && p.postStartRunning() == nil && c.overdue(p, "survived-shutdown", p.stoppedBy(stop{p.node.shutdown.end.Time, 0}), Unhurried) {
			c.broken(p, nil, "survived-shutdown", "was running when its node shut down, and is still %s.", p.status.Phase)
		}
	},
}

// stopBegunBefore reports whether the container was already being stopped, with another grace period.
func (k *container) stopBegunBefore(at Moment) bool {
	r := k.run()
	return r != nil && r.asked.happened() && r.asked.Time.Before(at.Time.Add(-time.Second/2)) || k.killedByProbes() && k.probeBlamed
}

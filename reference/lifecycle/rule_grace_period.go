package lifecycle

import "time"

var gracePeriod = Rule{
	ID: GracePeriod, Source: podLifecycle,
	Claim: "A container that is to stop gets SIGTERM at once, and SIGKILL neither before its grace period ends nor long after.",
	Needs: "a container that the kubelet stopped",
	Exceptions: []string{
		"The kubelet chooses the grace period of a pod that it evicts, rejects or shuts down, or that was deleted by force. Such a pod may get SIGKILL alone.",
		"After a restart of the kubelet or the runtime, the grace period may begin again.",
		"A container that had only just started may miss SIGTERM, unless it was known to be running before its pod was deleted or reached its deadline.",
		"A container gets up to 2 s more after its preStop hook, or after waiting for its turn.",
	},
	line: func(c check, p *pod, _ *container, _ *run, l Line) {
		if l.Action == Term {
			c.held(p)
		}
	},
	container: func(c check, p *pod, k *container) {
		for _, i := range k.instances {
			if i.shownEnded == c.now && i.end.ExitCode == failedCode && i.signalled() && !p.node.cut.since(i.began(p)) {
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
		unsignalled := r != nil && !r.term.happened() && !k.ownStopSignal && stopping
		switch died := i.diedBy(p); {
		case r != nil && r.exit.happened(), r == nil && k.journals(Start):
			return answer{} // That was its own exit code, or it was killed before its first line.
		case known && stopping && r != nil && r.began.before(k.stopFailed) && died.Sub(k.stopFailed.Time).Abs() < Prompt && died.Before(ends.Add(-slack)):
			return answer{symptom: "killed-after-failed-stop"}
		case !stopping && r != nil && !r.term.happened() && !r.preStop.running() && k.dueSigterm(p, r):
			return answer{symptom: "no-sigterm"}
		case !known:
			return answer{unknown: "the kubelet chose a pod's grace period"}
		case stopping && died.Before(s.began) && (r == nil || !r.asked.happened()):
			return answer{} // It died first, and no-unexplained-restart asks why.
		case unsignalled && r.listensBy(p, s) && s.grace > slack && !p.node.mayHaveLostSignal(s.began):
			return answer{symptom: "no-sigterm"}
		case unsignalled && !died.Before(ends.Add(-slack)):
			return answer{unknown: "a container had little time to note SIGTERM, or a fault met its stop"}
		default:
			return brokenUnless(!died.Before(ends.Add(-slack)), "killed-early")
		}
	}})
}

// listensBy reports whether a run was surely listening for SIGTERM when its pod began to stop. Its first line shows that it is.
func (r *run) listensBy(p *pod, s stop) bool {
	age := s.began.Sub(r.began.Time)
	shownFirst := s.began.Equal(p.deleted.Time) && r.instance != nil && r.instance.shownRunning.happened() && r.instance.shownRunning.before(p.deleted)
	soonest, by, _ := p.deadline()
	return age >= slack || s.began.Equal(by) && r.began.Time.Before(soonest) || shownFirst && (age >= time.Second || p.deleteRequests == 1 && r.began.before(p.deleteRequested))
}

// dueSigterm reports whether a run failed a probe for good or got a new image, with time for a signal to reach it.
func (k *container) dueSigterm(p *pod, r *run) bool {
	failed, is := r.failedProbe()
	if !is && !p.restartedAll.happened() {
		failed, is = k.newImage.Time, k.newImage.happened()
	}
	least, _ := k.graceAlone(p, r)
	return is && least > slack && !k.ownStopSignal && failed.Sub(r.began.Time) > slack && !p.node.mayHaveLostSignal(failed)
}

// mayHaveLostSignal reports whether a fault can have cut into a stop that began at a time. The runtime does not signal twice.
func (n *node) mayHaveLostSignal(began time.Time) bool {
	return began.Before(n.fault.begin.Time) || n.runtimeRestart.near(Moment{Time: began})
}

// expectKilled expects a container that got SIGTERM not to outlive its grace period.
func expectKilled(c check, p *pod, k *container) {
	for _, r := range k.runs {
		if !r.asked.happened() {
			continue
		}
		_, most := k.graceAlone(p, r)
		if p.deleted.happened() && !r.asked.Time.Before(p.deleted.Time.Add(-CatchUp)) && p.firstGrace > 0 && k.failed(p, r, nil) == refuted {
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
	if k.ownStopSignal || !r.listensBy(p, s) {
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
	if p.postStartRunning() {
		symptom = "held-up-by-post-start"
	}
	if c.overdue(p, symptom, since, Prompt+p.unseenStops()) {
		c.broken(p, k, symptom, "gets no SIGTERM, although its pod is stopping and it has nothing to wait for.")
	}
}

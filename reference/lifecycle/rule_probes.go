package lifecycle

import "time"

var probesRun = Rule{
	ID: ProbesRun, Source: probes,
	Claim: "Each probe of a running container goes on running, after a fault too.",
	Needs: "a container with a probe",
	Exceptions: []string{
		"A startup probe stops once it has passed, and the others wait for that.",
		"A startup or liveness probe stops once it has failed for good, or the pod is stopping.",
	},
	line: func(c check, p *pod, _ *container, _ *run, l Line) {
		if _, isProbe := kindOf(l.Action); isProbe {
			c.held(p)
		}
	},
	due: eachRunning(expectProbes),
	end: func(c check, p *pod) {
		for _, k := range p.containers {
			for kind, l := range k.counts {
				if l != nil && l.last.happened() {
					c.held(p)
				} else if k.probes[kind] != nil && !k.journals(probeActions[kind]) && k.created() {
					c.notJudged(p, noCounts)
				}
			}
		}
	},
}

// eachRunning makes a due hook for the containers that run, and are not being stopped, by every witness.
func eachRunning(expect func(c check, p *pod, k *container, i *instance)) func(check, *pod) {
	return func(c check, p *pod) {
		for _, k := range p.containers {
			i := k.instance()
			if i == nil || k.probes == [probeKinds]*probeSpec{} || !k.shownRunning() || !k.mayRun(p) || p.statusFrozen() || p.stopping(c.now) {
				continue
			}
			if r := k.run(); r == nil || r == i.run && !r.asked.happened() {
				expect(c, p, k, i)
			}
		}
	}
}

func expectProbes(c check, p *pod, k *container, i *instance) {
	for kind, probe := range k.probes {
		kind := probeKind(kind)
		l := k.results(kind)
		if l == nil || (kind == startup) == isStarted(k.status) || kind != readiness && l.confirmed[fail].Time.After(i.began(p).Time) ||
			kind == startup && l.confirmed[pass].Time.After(latest(i.began(p).Time, p.node.restart.end.Time)) {
			continue
		}
		// After a restart, the kubelet spreads its first probes over a period.
		since := latest(l.last.Time, i.started.Time, i.shownRunning.Time.Add(probe.delay), p.node.quiet).Add(2 * probe.period)
		journaled, symptom := i.run != nil && k.journals(probeActions[kind]), "probes-stopped"
		if !journaled {
			since = since.Add(probe.timeout)
		}
		// The counters leave out an exec probe that cannot be run at all, and say nothing past their last reading.
		counted := !journaled && (!probe.exec || l.last.happened())
		if (journaled || counted) && c.overdue(p, symptom, since, Prompt) && (journaled || k.counts[kind].read.Time.Sub(since) >= Prompt) {
			c.broken(p, k, symptom, "has a %s probe with a period of %s, and got none for %s.", kind, probe.period, c.now.Time.Sub(latest(l.last.Time, i.shownRunning.Time)).Round(time.Second))
		}
	}
}

var probeTiming = Rule{
	ID: ProbeTiming, Source: probes,
	Claim: "A probe waits for its initial delay, and then keeps to its period.",
	Needs: "a journaled probe",
	Exceptions: []string{
		"A readiness probe may run more often while its container is not ready.",
		"A few probes may come close together after one that was slow, or after a fault.",
	},
	line: expectPace,
}

// pace is how the lines of a probe are spaced, since the last fault.
type pace struct {
	uptime time.Duration
	// ahead is by how much the probes have outrun their period.
	ahead time.Duration
	// gap is the last, and evenGaps counts those in a row that were as long.
	gap      time.Duration
	evenGaps int
}

func (p *pace) step(spec *probeSpec, uptime time.Duration) {
	if gap := uptime - p.uptime; p.uptime > 0 {
		if p.ahead, p.evenGaps = max(0, p.ahead+spec.period-gap), p.evenGaps+1; (gap - p.gap).Abs() > time.Second/10 {
			p.gap, p.evenGaps = gap, 1
		}
	}
	p.uptime = uptime
}

// A busy node spaces probes unevenly, so this many even gaps are the kubelet's own pace. bunched probes may come at once.
const evenGaps, bunched = 5, 4

func expectPace(c check, p *pod, k *container, r *run, line Line) {
	kind, isProbe := kindOf(line.Action)
	if !isProbe || r.probes[kind] == nil || line.Uptime == 0 {
		return
	}
	probe, l := k.probes[kind], r.probes[kind]
	if kind == readiness && (l.sureOf != pass || l.sure <= probe.threshold[pass]+1) {
		l.ahead = 0
	}
	switch age := line.Uptime - r.uptime; {
	case age >= 0 && age < probe.delay-slack && !r.mayHaveOthersProbe(k):
		c.broken(p, k, "before-initial-delay", "got its %s probe after %s, and its initial delay is %s.", kind, age.Round(time.Second/10), probe.delay)
	case l.ahead > bunched*probe.period+slack:
		c.broken(p, k, "too-often", "gets its %s probe more often than its period of %s.", kind, probe.period)
	case l.evenGaps >= evenGaps && l.gap >= probe.period+max(CatchUp, probe.period/2)-time.Second/10:
		c.broken(p, k, "too-seldom", "gets its %s probe every %s, and its period is %s.", kind, l.gap.Round(time.Second/10), probe.period)
	case kind == startup && l.sureOf == pass && l.sure > 2:
		c.broken(p, k, "startup-probed-again", "still gets its startup probe, which has passed.")
	default:
		c.held(p)
	}
}

// mayHaveOthersProbe reports whether a probe over the network may have been meant for the run before.
func (r *run) mayHaveOthersProbe(k *container) bool {
	return r.number > 1 && (r.instance == nil || r.lastLine.Time.Sub(r.instance.shown.Time) < CatchUp) && k.counts != [probeKinds]*countedProbe{}
}

var probesTakeEffect = Rule{
	ID: ProbesTakeEffect, Source: probes,
	Claim: "Once a probe reaches its threshold, the container is killed, turns started, or turns ready or unready. With no such probe, a running container is started and ready.",
	Needs: "a container that ran",
	line: func(c check, p *pod, k *container, r *run, l Line) {
		kind, isProbe := kindOf(l.Action)
		if !isProbe || kind == readiness || r.probes[kind] == nil || r.asked.happened() {
			return
		}
		// The kubelet probes no more once it has decided to kill. So a further probe shows that it has not, and is not merely slow.
		if results, threshold := r.probes[kind], k.probes[kind].threshold[fail]; results.sureOf == fail && results.sure >= threshold {
			c.expect(results.sure == threshold, p, k, "not-killed", "failed its %s probe more often than its threshold of %d, and was not killed.", kind, threshold)
		}
	},
	container: func(c check, p *pod, k *container) {
		if i := k.instance(); i != nil && i.ready == c.now && k.shownRunning() {
			c.held(p)
		}
	},
	due: func(c check, p *pod) {
		eachRunning(expectEffects)(c, p)
		for _, k := range p.containers {
			if k.role != plainInit && k.shownRunning() && k.created() && k.mayRun(p) && !p.stopping(c.now) {
				expectDefaults(c, p, k, k.instance())
			}
		}
	},
}

func expectEffects(c check, p *pod, k *container, i *instance) {
	for _, kind := range [...]probeKind{startup, liveness} {
		// Without a journal, the stop itself may be under way unseen.
		if failed, is := k.decided(kind, fail); is && c.syncOverdue(p, "not-killed", failed, Prompt) {
			c.broken(p, k, "not-killed", "failed its %s probe as often as its threshold, and was not killed.", kind)
		}
	}
	if passed, is := k.decided(startup, pass); is && !isStarted(k.status) && c.overdue(p, "not-started", passed, Prompt) {
		c.broken(p, k, "not-started", "passed its startup probe, and is not shown as started.")
	}
	if failed, is := k.decided(readiness, fail); is && k.ready() && c.overdue(p, "stays-ready", latest(failed, i.ready.Time), Prompt) {
		c.broken(p, k, "stays-ready", "fails its readiness probe, and stays ready.")
	}
	if passed, is := k.decided(readiness, pass); is && !k.ready() && isStarted(k.status) && c.syncOverdue(p, "stays-unready", latest(passed, i.ready.Time, i.started.Time), Prompt) {
		c.broken(p, k, "stays-unready", "passes its readiness probe, and stays unready.")
	}
	if i.unstarted == StartedByRestart && isStarted(k.status) && c.overdue(p, "stays-started", i.started.Time.Add(2*k.probes[startup].period), Prompt) {
		c.broken(p, k, "stays-started", "has counted as started since a kubelet restart, and its startup probe never passed.")
	}
}

func expectDefaults(c check, p *pod, k *container, i *instance) {
	since := latest(i.shownRunning.Time, i.started.Time, i.ready.Time)
	switch started := isStarted(k.status) || k.status.Started == nil; {
	case !started && k.probes[startup] == nil && c.syncOverdue(p, "not-started", since, Prompt):
		c.broken(p, k, "not-started", "has no startup probe, and is not shown as started.")
	case started && !k.ready() && k.probes[readiness] == nil && c.syncOverdue(p, "stays-unready", since, Prompt):
		c.broken(p, k, "stays-unready", "has started and has no readiness probe, yet it stays unready.")
	}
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
		if k.was == nil || !k.shownRunning() || k.was.State.Running == nil || p.node.justRestarted(c.now) && k.instance().inherited(p) {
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
		if dying || stopping && s.began.Sub(at.Time) < CatchUp || unstarted && i.unstarted != "" || i.unearned {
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

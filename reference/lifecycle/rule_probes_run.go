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

package lifecycle

import "time"

var probesWhileTerminating = Rule{
	ID: ProbesToTheEnd, Source: podLifecycle,
	Claim: "A container that is being stopped still gets its readiness probe, and turns unready when that fails.",
	Needs: "a container with a journaled readiness probe that outlived SIGTERM",
	line: func(c check, p *pod, _ *container, r *run, l Line) {
		if l.Action == ReadinessProbe && r.term.happened() {
			c.held(p)
		}
	},
	due: expectProbesToTheEnd,
}

func expectProbesToTheEnd(c check, p *pod) {
	for _, k := range p.containers {
		r, probe := k.run(), k.probes[readiness]
		if r == nil || !r.term.happened() || !k.journals(ReadinessProbe) || r.instance == nil || !r.instance.everStarted || !p.stopping(c.now) || p.forced || p.rejected {
			continue
		}
		symptom := "probes-stopped"
		if _, done := p.workDone(); p.unprobedSinceRestart(c.now) {
			symptom = "probes-stopped-by-kubelet-restart"
		} else if done || p.givenUp.happened() || p.shutDown.happened() || p.pastDeadline(r.term.Time) {
			symptom = "probes-stopped-as-pod-ends"
		}
		// A probe that was under way may still write.
		unprobed := r.probes[readiness].last.Time.Sub(r.term.Time) < time.Second/2
		since := latest(r.probes[readiness].last.Time, r.term.Time, p.node.restart.end.Time, p.node.runtimeRestart.end.Time).Add(2 * probe.period)
		silent := unprobed && c.known(p, symptom) && r.aliveAt(p, k).Add(slack).Sub(since) > CatchUp && r.instance.end != nil && !r.exit.happened()
		if silent || r.alive(p, k) && c.overdue(p, symptom, since, Prompt) {
			c.broken(p, k, symptom, "got no readiness probe once it was being stopped.")
		}
		if failed, is := k.decided(readiness, fail); is && r.alive(p, k) && k.ready() && c.overdue(p, "stayed-ready", failed, Prompt) {
			c.broken(p, k, "stayed-ready", "is being stopped, and stayed ready although its probe failed.")
		}
	}
}

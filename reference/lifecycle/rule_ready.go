package lifecycle

import (
	"cmp"
	"time"

	v1 "k8s.io/api/core/v1"
)

// The symptoms of a container that is treated as if a probe had passed, where the history shows what led to it.
const (
	// ReadyByRestart is of a container that was there before a kubelet restart, and not ready then.
	ReadyByRestart = "ready-by-kubelet-restart"
	// YoungReadyByRestart is the same for a container that the new kubelet may take for a new one.
	YoungReadyByRestart = "young-ready-by-kubelet-restart"
	// StartedByRestart is of a container that was there before a kubelet restart, and not started then.
	StartedByRestart = "started-by-kubelet-restart"
	// StartedAsReplacement is of a container whose predecessor had passed the probe, or counted as if it had.
	StartedAsReplacement = "started-as-replacement"
	// SidecarUnprobed is of a Never pod's sidecar that was shown as terminated before it ever started.
	SidecarUnprobed = "sidecar-unprobed-after-exit"
)

// readyAsReplacement is of a container that a restarted kubelet found in the place of one which the API still had as ready.
const readyAsReplacement = "ready-as-replacement"

// readyAtDeadline is of a container whose pod had run out of time.
const readyAtDeadline = "ready-at-deadline"

// Young is the age below which a kubelet that is starting takes a container for
// a new one. From 1.35 it goes by 10 s, and a start time counts whole seconds.
const Young = 11 * time.Second

var readyIsEarned = Rule{
	ID: ReadyIsEarned, Source: probes,
	Claim:      "For each container ID, Started and Ready turn true only as its own probes allow.",
	Needs:      "a container that turned Started or Ready",
	Exceptions: []string{"A plain init container is Ready once it has exited 0.", "A status may be up to 10 s behind a probe that has turned again."},
	container:  expectEarned,
}

func expectEarned(c check, p *pod, k *container) {
	started, ready := isStarted(k.status) && !isStarted(k.was), k.status.Ready && (k.was == nil || !k.was.Ready)
	i := k.find(k.status.ContainerID)
	switch t := k.status.State.Terminated; {
	case isStarted(k.was) && !isStarted(k.status) && k.shownRunning() && i != nil && k.probes[startup] != nil && !i.inherited(p) &&
		c.now.Time.Sub(i.shown.Time) < k.probes[startup].period+Prompt && unstartedSymptom(p, k, i.began(p), i.count > 0, c.now) == StartedAsReplacement:
		// Only a probe that has not passed takes Started back. Counters can be too coarse to show that.
		i.unstarted = StartedAsReplacement
		c.broken(p, k, i.unstarted, "counted as started before its own startup probe had run.")
		return
	case !started && !ready:
		return
	case k.role == plainInit && ready:
		c.expect(t != nil && t.ExitCode == 0, p, k, "ready-before-done", "turned Ready while %s.", Describe(k.status.State))
		return
	case !k.shownRunning() && i != nil && i.shownRunning.happened() && (k.probes[readiness] != nil || k.probes[startup] != nil):
		expectLateResult(c, p, k, i, ready)
		return
	case !c.expect(k.shownRunning(), p, k, "not-running", "turned Started or Ready while %s.", Describe(k.status.State)), i == nil:
		return
	}
	byRestart := i.inherited(p) && p.node.justRestarted(c.now)
	if k.probes[startup] != nil {
		symptom := cmp.Or(i.unstarted, unstartedSymptom(p, k, i.began(p), i.count > 0, c.now))
		if i.run != nil {
			symptom = cmp.Or(i.run.unstarted, symptom)
		}
		expectPassed(c, p, k, i, startup, time.Time{}, func() string {
			if i.unstarted = symptom; i.run != nil {
				i.run.unstarted = symptom
			}
			return symptom
		})
		if ready && !k.journals(StartupProbe) && !i.everStarted {
			c.broken(p, k, "ready-before-started", "turned Ready before it had started.")
		}
	}
	if !ready || k.probes[readiness] == nil {
		return
	}
	young, unprobed := p.node.restart.begin.Time.Sub(i.began(p).Time) < Young, p.unprobedSinceRestart(c.now)
	outOfTime := p.pastDeadline(c.now.Time)
	predecessor := statusOf(p.was, k.name)
	inherits := predecessor != nil && predecessor.Ready && predecessor.ContainerID != i.id
	expectPassed(c, p, k, i, readiness, c.now.Time.Add(-Prompt-p.lag()), func() string {
		switch r := i.run; {
		case unprobed:
			return "ready-while-terminating-by-kubelet-restart"
		case byRestart && k.probes[startup] != nil && i.unstarted != "":
			return StartedByRestart // It skipped both probes, for one reason.
		case byRestart && young:
			return YoungReadyByRestart
		case byRestart && inherits:
			return readyAsReplacement
		case byRestart:
			return ReadyByRestart
		case outOfTime:
			return readyAtDeadline
		case r != nil && r.probes[readiness].carriedOver[pass]:
			return "passes-carried-over"
		}
		return "readiness-not-passed"
	})
}

// expectLateResult tells a probe that passed just before its container ended from one that never did.
func expectLateResult(c check, p *pod, k *container, i *instance, ready bool) {
	late := claim{kind: startup, verdict: pass, at: c.now, began: i.began(p).Time.Add(-slack)}
	if k.probes[startup] == nil || ready && k.probes[readiness] != nil {
		late.kind, late.since = readiness, c.now.Time.Add(-Prompt-p.lag())
	}
	c.expectEventually(p, k, question{what: "turned Started or Ready after it had ended.", ask: func() answer {
		switch k.evidenceFor(p, i.run, late) {
		case borneOut:
			return answer{symptom: "probe-result-after-exit"}
		case unseen:
			return answer{unknown: noCounts}
		}
		return answer{symptom: "not-running"}
	}})
}

// lag is how much longer than usual a status may take on a crowded node.
func (p *pod) lag() time.Duration { return time.Duration(len(p.node.pods)) * PerPod / 2 }

// unprobedSinceRestart reports whether the present kubelet found the pod already stopping, and so never set up its probes.
func (p *pod) unprobedSinceRestart(now Moment) bool {
	s, stopping := p.stop(now)
	n := p.node
	found := n.restart.end.Time.Add(Prompt)
	if n.restart.end.before(n.caughtUp) {
		found = n.caughtUp.Time
	}
	return stopping && n.restart.begin.happened() && !n.restart.end.before(p.shutDown) && (n.restart.open() || s.began.Before(found))
}

// expectPassed expects a probe of an instance to have passed, and not to have been overruled before since.
func expectPassed(c check, p *pod, k *container, i *instance, kind probeKind, since time.Time, symptom func() string) {
	at := c.now
	c.expectEventually(p, k, question{what: "turned Started or Ready although its " + kind.String() + " probe had not passed.", ask: func() answer {
		if k.journals(probeActions[kind]) && i.run == nil {
			return answer{unknown: "a container's status could not be matched with its journal"}
		}
		found := k.evidenceFor(p, i.run, claim{kind: kind, verdict: pass, at: at, began: i.began(p).Time.Add(-slack), since: since})
		if kind == readiness {
			i.unearned = found != borneOut
		}
		switch found {
		case borneOut:
			if kind == startup && i.unstarted != "" && i.started == at {
				i.unstarted = "" // Its line was only late.
			}
			return answer{}
		case unseen:
			return answer{unknown: noCounts}
		}
		return answer{symptom: symptom()}
	}})
}

func unstartedSymptom(p *pod, k *container, began Moment, replacement bool, now Moment) string {
	switch {
	case p.node.inherited(began) && p.node.justRestarted(now):
		return StartedByRestart
	case replacement && k.startedBefore.happened() && k.startedBefore.before(began):
		return StartedAsReplacement
	case replacement && k.onceEnded && p.spec.policy == v1.RestartPolicyNever && k.role == sidecar:
		return SidecarUnprobed
	case p.pastDeadline(now.Time):
		return readyAtDeadline
	}
	return "startup-not-passed"
}

var startupGatesProbes = Rule{
	ID: StartupGates, Source: probes,
	Claim: "A container gets no liveness or readiness probe until its own startup probe has passed.",
	Needs: "a container with a startup probe and another probe",
	line: func(c check, p *pod, k *container, r *run, l Line) {
		if l.Action != LivenessProbe && l.Action != ReadinessProbe || !k.journals(StartupProbe) || r.probes[startup] == nil || p.gone {
			return
		}
		if r.probes[startup].turned[pass].happened() {
			c.held(p)
			return
		}
		r.unstarted = cmp.Or(r.unstarted, unstartedSymptom(p, k, r.began, r.number > 1, c.now))
		c.broken(p, k, r.unstarted, "got a %s before its startup probe had passed.", l.Action)
	},
}

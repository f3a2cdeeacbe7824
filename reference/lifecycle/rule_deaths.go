package lifecycle

import (
	"cmp"
	"time"
)

var noUnexplainedRestart = Rule{
	ID: NoUnexplained, Source: podLifecycle,
	Claim: "Every death of a container has a cause in the history.",
	Needs: "a container that died",
	Exceptions: []string{
		"It exited by itself, ran out of memory, or had its start cancelled by a restart of the kubelet or the runtime.",
		"Its liveness or startup probe failed as often as its threshold, by the journal or the kubelet's counters.",
		"Its postStart hook failed, by the journal, an event or its status. A hook whose call to the runtime fails has failed.",
		"Its image changed, it was resized with the policy RestartContainer, or an exit matched a RestartAllContainers rule. That does not explain a later death of its replacement.",
		"Its pod was deleted, evicted, preempted or rejected, is past its deadline, or has only sidecars left.",
		"Its node lost power or was shut down.",
		"Its node got a kubelet of another minor release, which Kubernetes supports only after a drain.",
	},
	line: deathInJournal, container: deathInStatus, killing: deathInEvent,
}

// death is the end of a run or, with no journal, of an instance.
type death struct {
	run      *run
	instance *instance
	// began is its start, and at when it was stopped or found dead.
	began, at Moment
	// stopped is set if it is known that the kubelet did it. Otherwise it died without a word.
	stopped bool
}

func deathInJournal(c check, p *pod, k *container, r *run, l Line) {
	before := lastOf(k.runs, 1)
	switch {
	case l.Action == Exit && !r.asked.happened():
		c.held(p) // Its own exit is the cause.
	case r.asked == c.now && !r.exit.happened():
		expectCause(c, p, k, death{run: r, began: r.began, at: c.now, stopped: true}, &r.deathChecked)
	case l.Action == Start && before != nil && !before.exit.happened():
		expectCause(c, p, k, death{run: before, began: before.began, at: c.now}, &before.deathChecked)
	}
}

// deathInStatus finds a death by SIGKILL, of which the journal has nothing unless the container starts again.
func deathInStatus(c check, p *pod, k *container) {
	for _, i := range k.instances {
		if r := i.run; i.end != nil && r != nil && !r.exit.happened() {
			expectCause(c, p, k, death{run: r, began: r.began, at: c.now}, &r.deathChecked)
		} else if !k.journals(Start) && i.shownEnded == c.now && i.signalled() {
			d := k.deathOf(p, nil, i)
			c.expectEventually(p, k, question{ask: func() answer {
				if i.deathChecked || causeOf(p, k, d, "killed") == (answer{}) {
					return answer{}
				}
				return answer{unknown: ownExitOrKill}
			}})
		}
	}
}

const (
	ownExitOrKill = "without a journal, a container's own exit cannot be told from a kill"
	failedUnseen  = "a probe or a hook may have failed unseen"
)

// deathOf returns the end, past or yet to come, of a run or, if r is nil, of an instance.
func (k *container) deathOf(p *pod, r *run, i *instance) death {
	switch {
	case r != nil && r.asked.happened():
		return death{run: r, began: r.began, at: r.asked, stopped: true}
	case r != nil:
		return death{run: r, began: r.began, at: p.updated.orAfter(r.lastLine)}
	case i.end != nil:
		return death{instance: i, began: i.began(p), at: Moment{i.shownEnded.Seq, i.diedBy(p)}}
	}
	return death{instance: i, began: i.began(p), at: p.updated.orAfter(k.killing)}
}

// reachedBy reports whether a new image or size, or a restart of all, can be why a container ended. One that
// began after it is the replacement, unless a sync that was under way started it, and then the next sync stops it.
func (d death) reachedBy(p *pod, k *container, cause Moment) bool {
	i, alive := d.instance, d.at.Time
	if d.run != nil {
		i, alive = d.run.instance, cmp.Or(d.run.asked.Time, d.run.aliveAt(p, k))
	}
	// A resize may be deferred, and without a journal an exit that restarts all may go unseen.
	vague := cause == k.reshaped && p.resized || cause == p.restartedAll && p.has(func(k *container) bool { return !k.journals(Start) })
	if i == nil || vague || d.began.Time.Before(cause.Time) {
		return reaches(cause, d.began)
	}
	synced := i.shown.Time.Add(Unhurried + time.Duration(len(p.containers))*min(p.spec.grace, time.Hour))
	return reaches(cause, d.began) && (alive.Before(synced) || p.node.fault.since(d.began) && p.node.fault.begin.Time.Before(synced))
}

// failed says whether a probe or a hook gave cause to stop a run or, if r is nil, an instance.
func (k *container) failed(p *pod, r *run, i *instance) evidence {
	if r == nil && i == nil || !k.stoppedAlone() {
		return refuted
	}
	d := k.deathOf(p, r, i)
	return max(k.probeFailed(p, d), k.postStartFailed(d))
}

// deathInEvent covers containers that keep no journal. Their own exits cannot be told from kills, but the kubelet announces its own.
func deathInEvent(c check, p *pod, k *container) {
	if i := k.instance(); !k.journals(Start) && i != nil {
		// An event may come after the status that shows the replacement.
		if before := lastOf(k.instances, 1); before != nil && !before.deathChecked && c.now.Time.Sub(i.shown.Time) < Prompt {
			i = before
		}
		expectCause(c, p, k, death{instance: i, began: i.began(p), at: c.now, stopped: true}, &i.deathChecked)
	}
}

func expectCause(c check, p *pod, k *container, d death, checked *bool) {
	if *checked {
		return
	}
	*checked = true
	symptom, what := "killed", "died without a word, and nothing in the history gave cause."
	if d.stopped {
		symptom, what = "stopped", "was stopped by the kubelet, and nothing in the history gave cause."
	}
	c.expectEventually(p, k, question{what: what, wait: Prompt + p.spec.grace, ask: func() answer {
		if !d.stopped && d.run != nil && d.run.exit.happened() && !d.run.asked.happened() {
			return answer{} // The line came after the status.
		}
		return causeOf(p, k, d, symptom)
	}, early: func() bool {
		// An eviction shows in the status only when the pod has ended. Once it has,
		// or the API shows a replacement, the kubelet has said all that it will.
		i := k.instance()
		return p.terminal() && c.settled(p.ended) || i != nil && d.began.before(i.shown) && i != d.instance && i.run != d.run && c.settled(i.shown) ||
			d.instance != nil && d.instance != i && c.settled(i.shown) || !k.mayRun(p) && c.stood(d.at, Prompt) && p.node.inForce == 0
	}})
}

// causeOf says whether the history explains a death.
func causeOf(p *pod, k *container, d death, symptom string) answer {
	n, after := p.node, func(cause Moment) bool { return d.reachedBy(p, k, cause) && noLaterThan(cause, d.at) }
	replaced := d.run != nil && d.run.replaced.happened() || d.instance != nil && d.instance != k.instance()
	done, isDone := p.workDone()
	// Only exits that the journal has are timed well.
	vague := CatchUp
	if p.has(func(k *container) bool {
		r := k.run()
		return k.role == regular && (r == nil || !r.exit.happened() || r.asked.happened())
	}) {
		vague = Prompt
	}
	switch {
	case noLaterThan(p.deleted, d.at), p.abandoned, p.givenUp.happened() && (!replaced || p.mirror), p.pastDeadline(d.at.Time),
		n.cut.since(d.began) && noLaterThan(n.cut.begin, d.at), n.shutdown.near(d.began) && (n.shutdown.since(p.arrived) || n.shutdown.near(d.at)) && noLaterThan(n.shutdown.begin, d.at),
		after(k.reshaped), after(p.restartedAll), d.began.before(k.oomKilled) && !d.stopped,
		k.role == sidecar && isDone && done.Sub(d.at.Time) < vague,
		!d.stopped && n.fault.near(d.began) && d.began.before(k.startAborted):
		return answer{}
	}
	best := max(k.probeFailed(p, d), k.postStartFailed(d))
	switch {
	case best == borneOut:
		return answer{}
	case best == unseen:
		return answer{unknown: failedUnseen}
	case n.pressure.since(d.began) && !replaced && !p.terminal():
		return answer{unknown: "an eviction may not have been reported yet"}
	case k.killedByProbes():
		symptom = "probe-had-not-failed"
		if r := d.run; r != nil && (r.probes[startup] != nil && r.probes[startup].carriedOver[fail] || r.probes[liveness] != nil && r.probes[liveness].carriedOver[fail]) {
			symptom = "failures-carried-over"
		}
	case k.postStart != nil || p.spec.deadline != nil || p.sandboxChanged || p.deleted.happened() || n.pressure.since(d.began) || len(k.ownRules) > 0:
		symptom = "cause-not-shown"
	}
	return answer{symptom: symptom}
}

func (k *container) probeFailed(p *pod, d death) (best evidence) {
	// A probe that has failed for good runs no more. So a failure that passes followed long ago was of the run before.
	_, grace := k.graceAlone(p, nil)
	since := latest(d.began.Time, d.at.Time.Add(-grace-Unhurried))
	for _, kind := range [...]probeKind{startup, liveness} {
		failure := claim{kind: kind, verdict: fail, at: d.at, began: d.began.Time.Add(-slack), since: since, exactOrder: d.run != nil && d.stopped}
		best = max(best, k.evidenceFor(p, d.run, failure))
	}
	// With no counts, an event that says what the kill was for still tells. One that ends the whole pod does not say.
	if best == unseen && k.restartsAfter(failedCode) && d.began.before(k.killing) && k.killing.Time.Sub(d.at.Time).Abs() < Prompt && !k.probeBlamed {
		return refuted
	}
	return best
}

func (k *container) postStartFailed(d death) evidence {
	i := d.instance
	if d.run != nil {
		i = d.run.instance
	}
	switch {
	case k.postStart == nil:
		return refuted
	case d.run != nil && d.run.postStart.failed, d.began.before(k.execFailed) && d.began.before(k.hookFailed):
		return borneOut
	// A container is not shown as running until its hook has returned.
	case d.run != nil && d.run.postStart.ended.happened(), i != nil && i.shownRunning.happened() && d.at.Time.Sub(i.shownRunning.Time) > time.Second:
		return refuted
	case d.began.before(k.hookFailed):
		return borneOut
	}
	return unseen
}

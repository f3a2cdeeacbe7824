package invariant

import (
	"fmt"
	"slices"

	"github.com/podproof/podproof/framework/history"
)

var noUnexplainedRestart = Invariant{
	ID:      "invariant.no-unexplained-restart",
	Claim:   "Every death of a container has a cause in the history.",
	Needs:   "a container that died",
	journal: deathInJournal,
	status:  deathInStatus,
	event:   deathInEvent,
}

func deathInJournal(c check, p *pod, e *history.Entry) {
	k := p.container(e.Container)
	switch r := k.run; {
	case r == nil || r.termed || r.exited:
	case e.Deed == history.Exit:
		c.outcome.Exercised++ // Its own exit is the cause.
	case e.Deed == history.Term:
		oweCause(c, p, k, r, "stopped", "got SIGTERM")
	case e.Deed == history.Start && !r.mourned:
		oweCause(c, p, k, r, "killed", "died without a word")
	}
}

// deathInStatus finds a death by SIGKILL, of which the journal has nothing
// unless the container starts again.
func deathInStatus(c check, p *pod, s history.State) {
	for status, k := range p.statuses(s) {
		r := k.run
		if r != nil && status.State.Terminated != nil && status.ContainerID != "" && int(status.RestartCount)+1 == k.starts &&
			!k.miscounted && k.unheard == 0 && !mayCountAnew(p, k) && !r.termed && !r.exited && !r.mourned {
			oweCause(c, p, k, r, "killed", "died without a word")
		}
	}
}

// deathInEvent covers containers that keep no journal. Their own exits cannot
// be told from kills, but the kubelet announces its own.
func deathInEvent(c check, p *pod, e *history.Event) {
	if e.Reason != "Killing" {
		return
	}
	if step := p.plan.step(killed(e)); step != nil && !step.journals {
		k := p.container(step.name)
		oweCause(c, p, k, &run{began: k.shown}, "stopped", "was stopped by the kubelet")
	}
}

func oweCause(c check, p *pod, k *container, r *run, symptom, fate string) {
	r.mourned = true
	c.owe(p, debt{
		symptom: symptom, container: k.name,
		message: fmt.Sprintf("Container %q of pod %q %s, and nothing in the history gave cause.", k.name, p.name, fate),
		paid: func() bool {
			// A line that comes after the status makes this some other kind of death.
			return symptom == "killed" && (r.exited || r.termed) || hasCause(p, k, r)
		},
		due: func(at history.Moment) bool {
			// An eviction shows in the status only when the pod has ended. Once it has,
			// or the API shows a replacement, the kubelet has said all that it will.
			if p.terminal() && c.settled(p.ended) || at.Before(k.shown) && k.running && c.settled(k.shown) {
				return c.settled(at)
			}
			return p.plan != nil && c.overdue(at) && p.node.inForce == 0
		},
	})
}

func hasCause(p *pod, k *container, r *run) bool {
	if p.doomed || p.node.mayHaveKilled(r.began) || reaches(p.sandboxLost, r.began) || reaches(k.reshaped, r.began) ||
		r.began.Before(k.oomKilled) || r.began.Before(k.probeKilled) || r.livenessFailed {
		return true
	}
	// A restart cancels a start that is under way, and the runtime kills what it had begun.
	if r.outlived(p.node) && r.began.Before(k.abortedAt) {
		return true
	}
	step := p.plan.step(k.name)
	if step == nil {
		return false
	}
	// Events are dropped under load, so a probe or hook with no journal may have failed unseen.
	unseen := step.postStart || step.liveness.defined && !step.liveness.journals || step.startup.defined && !step.startup.journals
	return unseen || p.plan.deadline || p.plan.restartsAll ||
		step.startup.journals && r.startupFailures >= max(1, step.startup.failureThreshold) ||
		step.role == sidecar && workIsOver(p)
}

// workIsOver reports whether the pod has no more use for its sidecars.
func workIsOver(p *pod) bool {
	over := func(s step) bool {
		k := p.container(s.name)
		return !s.restarts && (k.run != nil && k.run.exited || k.end != nil)
	}
	initFailed := slices.ContainsFunc(p.plan.steps, func(s step) bool {
		end := p.container(s.name).end
		return s.role == plainInit && !s.restarts && end != nil && end.code != 0
	})
	return initFailed || !slices.ContainsFunc(p.plan.steps, func(s step) bool { return s.role == regular && !over(s) })
}

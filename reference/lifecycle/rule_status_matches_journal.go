package lifecycle

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
)

var statusMatchesJournal = Rule{
	ID: StatusIsTrue, Source: podAPI,
	Claim: "A container's status tells what really happened: it shows each start and exit within seconds, with the true exit code, and no end that did not happen.",
	Needs: "a container that keeps a journal",
	Exceptions: []string{
		"A power cut, or a restart that cancels a start, loses the exit code.",
		"SIGKILL may overtake a container that is exiting as its grace period ends.",
		"A run that is over before the next status may show only as the last state, or in the restart count.",
		"A container is not shown as running while its postStart hook runs.",
		"A fault may leave a container that was created and never started. Its replacement's last state is then waiting.",
	},
	container: func(c check, p *pod, k *container) {
		for _, i := range k.instances {
			if i.shownEnded == c.now && k.journals(Start) {
				expectTrueEnd(c, p, k, i)
			}
		}
		if i := k.instance(); i != nil && k.shownRunning() && (i.shownRunning == c.now || !p.stopping(c.now) && !p.node.pressure.since(p.arrived)) && k.journals(Start) {
			expectLastState(c, p, k, i)
		}
	},
	line: func(c check, p *pod, k *container, r *run, l Line) {
		if i := r.instance; i != nil && i.end != nil && !r.linkedByTime && !i.lost() && l.Action != Exit && c.now.Time.Sub(i.shownEnded.Time) > Prompt {
			c.broken(p, k, "ended-but-runs", "is shown as terminated, and still writes to its journal.")
		}
	},
	due: expectStatusCurrent,
	end: func(c check, p *pod) {
		if p.has(func(k *container) bool { return k.created() && !k.journals(Start) }) {
			c.notJudged(p, noJournal)
		}
	},
}

func expectTrueEnd(c check, p *pod, k *container, i *instance) {
	at, code := c.now, i.end.ExitCode
	c.expectEventually(p, k, question{what: "is shown as " + Describe(v1.ContainerState{Terminated: i.end}) + ", which is not how or when it ended.", ask: func() answer {
		r, stopping := i.run, p.interrupted(at) || k.role == sidecar && p.stopping(at)
		switch {
		case r == nil && (i.lost() || code != 0):
			return answer{} // It may have died before its first line.
		case r == nil:
			return answer{unknown: "a container's status could not be matched with its journal"}
		case i.end.Reason == "Unknown" && code != 0 && r.exitMetRuntimeRestart(p) && !p.node.cut.since(r.began):
			return answer{symptom: "exit-lost-in-runtime-restart"}
		case i.lost() && code != 0:
			return brokenUnless(r.exitLost(p, k, at) || stopping || reaches(p.restartedAll, r.began), "exit-lost")
		case r.exit.happened():
			another := r.linkedByTime && slices.ContainsFunc(k.runs, func(other *run) bool { return other.code == code || !other.exit.happened() })
			ends, known := p.graceEnds(k, r, at)
			killable := (r.asked.happened() || stopping) && (!known || ends.Sub(r.exit.Time) < Prompt/2)
			overtaken := code == failedCode && (killable || i.end.Reason == "OOMKilled" || reaches(p.restartedAll, r.began))
			if lived := i.end.FinishedAt.Sub(i.startedAt); code == r.code && isSet(i.startedAt) && !r.linkedByTime && !r.exitHeld && !p.node.fault.since(r.began) {
				return brokenUnless((lived-r.exit.Time.Sub(r.began.Time)).Abs() < Prompt, "wrong-times")
			}
			return brokenUnless(code == r.code || another || overtaken, "wrong-exit-code")
		}
		// A program that did not exit died of a signal.
		return brokenUnless(code > 128 || r.linkedByTime, "exit-made-up")
	}})
}

const lastStateMissing, lastRunCollected, lastRunForgotten = "last-state-missing", "last-run-collected", "last-run-forgotten"

// expectLastState expects the status of a running container to say how the run before it ended.
func expectLastState(c check, p *pod, k *container, i *instance) {
	const what = "has restarted, and its status does not say how its last run ended."
	before, last := lastOf(k.instances, 1), k.status.LastTerminationState
	if before == nil || last.Terminated != nil || k.miscounted || k.mayCountAnew(p) || p.mirror {
		c.held(p)
		return
	}
	// Garbage collection counts a replacement that has yet to start as dead, and may remove the run before it.
	// That run's end is then lost, unless this kubelet has put it in a status and keeps it from there.
	// The race is rare, so it explains only a container's first loss.
	empty, collected := last == (v1.ContainerState{}), lastRunForgotten
	if before.end == nil && before.run != nil && before.run.asked.happened() {
		collected = lastRunCollected // The kubelet stopped it and replaced it in one sync.
	}
	switch {
	case empty && before.end == nil && p.node.cutOff.since(before.shown) && p.node.restart.since(before.shown):
		c.notJudged(p, "a run that ended in a partition may have been collected before the kubelet restarted")
	case empty && i.lastStateAsked:
	case !empty || c.now.Time.Sub(i.shownRunning.Time) > Prompt || k.lostLastState || !c.known(p, collected):
		neverRan := last.Waiting != nil && !before.shownRunning.happened() && before.end == nil && p.node.fault.between(p.arrived, before.shown)
		c.expect(neverRan, p, k, lastStateMissing, what)
	default:
		i.lastStateAsked, k.lostLastState = true, true
		c.expectEventually(p, k, question{what: what, ask: func() answer {
			switch {
			case !i.listed:
				return answer{unknown: "the history does not show whether a container's last run was collected"}
			case i.alone:
				return answer{symptom: collected}
			}
			return answer{symptom: lastStateMissing}
		}})
	}
}

func expectStatusCurrent(c check, p *pod) {
	if p.gone || p.terminal() || p.rejected || p.mirror && p.deleted.happened() || p.statusFrozen() {
		return
	}
	for _, k := range p.containers {
		r, i := k.run(), k.instance()
		switch {
		case !k.journals(Start):
		case k.shownRunning() && i != nil && i.run != nil && i.run.exit.happened():
			what := "has exited, and is still shown as running."
			if r == i.run && k.inRuntime.Time.Sub(r.exit.Time) > CatchUp {
				what += " The runtime has it as running too, so look there before the kubelet."
			}
			if i.run.exitHeld {
				c.broken(p, k, exitHeldByExec, "%s", what)
			}
			expectReported(c, p, k, i.run.exit.Time, "exit-not-shown", what)
		case k.shownRunning() && i != nil && p.node.cut.since(i.shown) && !p.node.cut.open() && !i.mayFollowCut(p):
			expectReported(c, p, k, p.node.cut.end.Time.Add(Unhurried), "exit-not-shown", "died in a power cut, and is still shown as running.")
		case r != nil && r.alive(p, k) && !k.shownRunning() && !r.asked.happened() && !p.postStartRunning() && !p.stopping(c.now):
			expectReported(c, p, k, latest(r.began.Time, k.stateChanged.Time), "start-not-shown", "runs, and is not shown as running.")
		case k.shownRunning() && i != nil && i.run == nil && (r == nil || !r.alive(p, k)) && !k.miscounted && c.overdue(p, "never-ran", i.shownRunning.Time, Unhurried):
			c.broken(p, k, "never-ran", "is shown as running, and its journal has no such start.")
		}
	}
}

// expectReported expects the status to show what has been so since a time.
func expectReported(c check, p *pod, k *container, since time.Time, symptom, what string) {
	// The kubelet writes no status while it waits for a container to stop, or for a hook.
	stopping := p.stopping(c.now) && p.mayRun() ||
		p.has(func(k *container) bool { r := k.run(); return r != nil && r.asked.happened() && r.alive(p, k) })
	switch {
	case c.now.Time.Before(p.idleSleepEnds()):
		if c.overdue(p, sleepOutlastsContainer, since, Prompt) {
			c.broken(p, k, sleepOutlastsContainer, "%s Its preStop hook still sleeps.", what)
		}
	case stopping && c.overdue(p, "stale-while-stopping", since, Prompt):
		c.broken(p, k, "stale-while-stopping", "%s Another container of the pod is being stopped.", what)
	case p.postStartRunning() && c.overdue(p, "stale-during-post-start", since, Prompt):
		c.broken(p, k, "stale-during-post-start", "%s A postStart hook of the pod is running.", what)
	case !stopping && c.syncOverdue(p, symptom, latest(since, p.idleSleepEnds()), Prompt+p.lag()):
		c.broken(p, k, symptom, "%s", what)
	}
}

package lifecycle

import (
	"cmp"
	"strconv"
	"time"
)

// run is one life of a container, by its journal. The times of its moments are when the lines were written.
type run struct {
	number int
	// asked is when the kubelet began to stop it: its preStop hook, or else SIGTERM.
	began, asked, term, exit, lastLine Moment
	uptime                             time.Duration
	code                               int32
	postStart, preStop                 hook
	probes                             [probeKinds]*probeResults
	instance                           *instance
	linkedByTime                       bool
	// replaced is when the next run began.
	replaced Moment
	// deathChecked is set once its death has been asked for a cause.
	deathChecked bool
	// exitHeld is set if the runtime was seen to keep its exit back.
	exitHeld bool
	// unstarted is the symptom that its being taken for started was given.
	unstarted string
}

// hook is the calls of one hook in one run.
type hook struct {
	began, ended Moment
	calls        int
	failed       bool
}

func (h *hook) apply(detail string, now Moment) {
	if detail == "begin" {
		h.began, h.calls = now, h.calls+1
	} else {
		h.ended, h.failed = now, detail != "pass"
	}
}

func (h *hook) running() bool { return h.ended.before(h.began) }

// applyLine returns the run that wrote a line, or nil if its start is not known.
func (k *container) applyLine(p *pod, l Line, now Moment) *run {
	if l.Action == Start {
		k.startRun(p, l, now)
	}
	k.faultsAtLine = p.node.faults
	r := k.run()
	// A probe that was under way may write after the next run has begun.
	if before := lastOf(k.runs, 1); before != nil && l.Run == before.number && l.Action != Start {
		r = before
	}
	if r == nil {
		return nil
	}
	switch r.lastLine = now; l.Action {
	case Term:
		r.term, r.asked = cmp.Or(r.term, now), cmp.Or(r.asked, now)
	case Exit:
		code, _ := strconv.ParseInt(l.Detail, 10, 32) // A container writes nothing else there.
		if r.exit, r.code = now, int32(code); k.restartsAllAfter(r.code) {
			p.restartedAll = now
		}
	case PostStart:
		r.postStart.apply(l.Detail, now)
	case PreStop:
		r.preStop.apply(l.Detail, now)
		r.asked = cmp.Or(r.asked, now)
	default:
		if kind, isProbe := kindOf(l.Action); isProbe && r.probes[kind] != nil {
			r.probes[kind].addLine(k.probes[kind], l, now, p.node.inForce > 0)
			p.node.applyProbe(k.probes[kind], r.probes[kind].pace, now)
			if kind == startup && l.Detail == "pass" {
				k.startedBefore = cmp.Or(k.startedBefore, now)
			}
		}
	}
	return r
}

func (k *container) startRun(p *pod, l Line, now Moment) {
	r, before := &run{number: 1, began: now, uptime: l.Uptime}, k.run()
	k.unheard += k.interruptions(p.node)
	if before != nil {
		r.number, before.replaced = before.number+1, now
	}
	for kind, spec := range k.probes {
		if spec != nil {
			r.probes[kind] = &probeResults{}
			if before != nil && before.probes[kind] != nil {
				r.probes[kind].carried = before.probes[kind].carried
			}
		}
	}
	k.runs = append(k.runs[max(0, len(k.runs)-remembered+1):], r)
	k.link(p)
}

// interruptions counts the faults since the container's last line that may each
// have cut a start short. Of a run that never exited, one was what killed it.
func (k *container) interruptions(n *node) int {
	if r := k.run(); r == nil || r.exit.happened() {
		return n.faults - k.faultsAtLine
	}
	return max(0, n.faults-k.faultsAtLine-1)
}

// failedProbe returns when the journal shows the run to have failed its startup or liveness probe for good.
func (r *run) failedProbe() (at time.Time, failed bool) {
	for _, l := range [...]*probeResults{r.probes[startup], r.probes[liveness]} {
		if l != nil && l.stands(fail) {
			return l.turned[fail].Time, true
		}
	}
	return at, false
}

// alive reports whether no witness has told of the run's end.
func (r *run) alive(p *pod, k *container) bool {
	return !r.exit.happened() && !r.replaced.happened() && !p.node.cut.since(r.began) &&
		(r.instance == nil || r.instance.end == nil) && k.notInRuntime.Seq < r.began.Seq
}

// aliveAt returns the last time at which the run is known to have been alive.
func (r *run) aliveAt(p *pod, k *container) time.Time {
	at := r.lastLine.Time
	if r == k.run() && !r.exit.happened() && r.began.Seq <= k.inRuntime.Seq {
		at = latest(at, k.inRuntime.Time)
	}
	if i := r.instance; i != nil && i.end != nil && !r.exit.happened() {
		at = latest(at, i.diedAfter(p))
	}
	return at
}

// exitLost reports whether a fault may have kept the run's exit code from the kubelet, by the time that it acted.
func (r *run) exitLost(p *pod, k *container, acted Moment) bool {
	n, i := p.node, r.instance
	if i != nil && i.end != nil && !i.lost() {
		return false
	}
	// A restart cancels a start that is under way, and the runtime then disowns what it had begun.
	aborted := n.fault.near(r.began) && (r.began.before(k.startAborted) || i == nil && k.miscounted)
	return n.cut.between(r.began, acted) || aborted || i != nil && i.end != nil && r.exitMetRuntimeRestart(p)
}

// exitMetRuntimeRestart reports whether the run exited just as the runtime was going down.
func (r *run) exitMetRuntimeRestart(p *pod) bool {
	return r.exit.happened() && p.node.runtimeStopped.Time.Sub(r.exit.Time).Abs() < slack
}

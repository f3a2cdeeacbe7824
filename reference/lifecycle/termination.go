package lifecycle

import (
	"cmp"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
)

// termination is what is remembered of the reasons for a pod to stop.
type termination struct {
	// deleted is when it was first deleted, with firstGrace. shortened is when that was last cut, to grace.
	deleted, shortened Moment
	firstGrace, grace  time.Duration
	// gone is set once it has left the API, and forced if it had not ended by then.
	gone, forced    bool
	deleteRequests  int
	deleteRequested Moment
	// givenUp is when its kubelet first said that it evicts or rejects it, or its manifest was dropped, and why the reason, once that is known.
	givenUp  Moment
	why      string
	rejected bool
	// rejection is the message with which it was first rejected.
	rejection string
	// shutDown is the beginning of a graceful shutdown that found it running.
	shutDown Moment
	// abandoned is set if the control plane failed it without its kubelet.
	abandoned      bool
	deadlineSet    Moment
	sandboxChanged bool
	// manifestChanged is when the manifest behind a mirror pod was changed, unless it has since been removed.
	manifestChanged Moment
	// manifestRestored is set once that manifest is back, so that the same mirror stays.
	manifestRestored bool
	// hasNewerStatus is set once it has shown the status of the manifest after that.
	hasNewerStatus bool
}

// The reasons with which a kubelet ends a pod that it had admitted.
const (
	evicted          = "Evicted"
	preempting       = "Preempting"
	terminated       = "Terminated"
	deadlineExceeded = "DeadlineExceeded"
)

// noReason stands for the reason of a rejection that has none.
const noReason = "none"

// leastGrace is what the kubelet gives a container however little is left.
const leastGrace = 2 * time.Second

// isRejection reports whether a reason is one with which a kubelet refuses a pod.
func isRejection(reason string) bool {
	return strings.HasPrefix(reason, "OutOf") || slices.Contains([]string{
		"NodeAffinity", "NodePorts", "NodeName", "TaintToleration", "NodeShutdown", "UnexpectedAdmissionError", "TopologyAffinityError",
	}, reason)
}

// lacksDevice reports whether a reason is the one with which a kubelet refuses a pod whose device plugin is away.
func (p *pod) lacksDevice(reason string) bool {
	return reason == "UnexpectedAdmissionError" && p.spec.claim.Amounts.HasExtended()
}

func (p *pod) applyTermination(v PodVersion, now Moment) {
	if p.gone = v.Gone; v.Gone || v.Meta.DeletionTimestamp != nil {
		grace := p.spec.grace
		if given := v.Meta.DeletionGracePeriodSeconds; given != nil {
			grace = seconds(*given)
		}
		if p.forced = p.forced || !p.terminal() && (v.Gone || grace == 0); p.forced {
			grace = 0
		}
		if !p.deleted.happened() {
			p.deleted, p.firstGrace, p.grace = now, grace, grace
		} else if grace < p.grace && !p.terminal() {
			p.shortened, p.grace = now, grace
		}
	}
	if isRejection(p.status.Reason) {
		p.rejection = cmp.Or(p.rejection, p.status.Message)
	}
	disruption := ""
	if i := indexOf(p.status, v1.DisruptionTarget); i >= 0 {
		disruption = p.status.Conditions[i].Reason
	}
	switch reason := p.status.Reason; {
	// The collector keeps an earlier reason, and a node with no power has no kubelet to write a phase.
	case disruption == "DeletionByPodGC", disruption != "" && p.deleted.happened() && p.node.cut.open() && p.node.unready.open():
		p.abandoned = p.abandoned || p.status.Phase == v1.PodFailed && p.outcome == ""
	case p.terminal() && strings.HasPrefix(p.status.Message, "Pod was rejected") && reason != evicted && reason != deadlineExceeded:
		p.giveUp(cmp.Or(reason, noReason), now)
		p.rejected = true
	case reason != "" && reason != deadlineExceeded && p.terminal():
		p.giveUp(reason, now)
	case disruption == v1.PodReasonTerminationByKubelet:
		p.giveUp("", now)
	case len(p.status.ContainerStatuses) == 0 && len(p.was.ContainerStatuses) > 0:
		// The refusal of a running pod first shows as a status with nothing in it.
		p.giveUp("", now)
		p.rejected = true
	}
}

func (p *pod) giveUp(why string, now Moment) {
	p.givenUp, p.why, p.rejected = cmp.Or(p.givenUp, now), cmp.Or(p.why, why), p.rejected || isRejection(why)
}

// deadline returns when activeDeadlineSeconds runs out: no sooner than the first time, and no later than the second.
func (p *pod) deadline() (soonest, by time.Time, has bool) {
	if p.spec.deadline == nil || p.status == nil || p.status.StartTime == nil {
		return soonest, by, false
	}
	by = p.local(p.status.StartTime.Time).Add(seconds(*p.spec.deadline))
	soonest = by.Add(-Prompt / 2)
	if !p.mirror {
		soonest = p.arrived.Time.Add(seconds(*p.spec.deadline) - CatchUp) // This holds however late its statuses come.
	}
	return soonest, latest(by, p.deadlineSet.Time), true
}

func (p *pod) pastDeadline(at time.Time) bool {
	soonest, _, has := p.deadline()
	return has && !at.Before(soonest)
}

// finished returns when a container had its last run, if it has.
func (k *container) finished(p *pod) (at time.Time, code int32, ok bool) {
	r, i := k.run(), k.instance()
	switch {
	case r != nil && r.exit.happened() && (i == nil || i.end == nil || i.run != r):
		at, code = r.exit.Time, r.code
	case i != nil && i.end != nil && (r == nil || !r.alive(p, k)):
		at, code = i.diedBy(p), i.end.ExitCode
	default:
		return at, 0, false
	}
	return at, code, !k.restartsAfter(code) && at.After(p.restartedAll.Time)
}

// workDone returns when the pod ran out of containers to run, other than sidecars.
func (p *pod) workDone() (at time.Time, done bool) {
	for _, k := range p.containers {
		ended, code, finished := k.finished(p)
		switch {
		case k.role == plainInit && finished && code != 0:
			return ended, true
		case k.role == regular && !finished:
			return at, false
		case k.role == regular:
			at = latest(at, ended)
		}
	}
	return at, true
}

// stop is the stopping of a pod as a whole.
type stop struct {
	// began is when the kubelet had cause to begin, and grace the most that it may allow.
	began time.Time
	grace time.Duration
}

// stop returns the earliest reason that the pod has to stop, by a time.
func (p *pod) stop(now Moment) (first stop, stopping bool) {
	consider := func(applies bool, began time.Time, grace time.Duration) {
		if applies && began.Sub(now.Time) <= CatchUp && (!stopping || began.Before(first.began)) {
			first, stopping = stop{began, grace}, true
		}
	}
	// Deleting its mirror does nothing to a static pod.
	consider(p.deleted.happened() && !p.mirror, p.deleted.Time, p.firstGrace)
	// The kubelet may say that it gave a pod up only once the pod has stopped.
	consider(p.givenUp.happened() && p.givenUp.Time.Sub(now.Time) < p.spec.grace+Prompt, earliest(p.givenUp.Time, now.Time), p.spec.grace)
	consider(p.shutDown.happened(), p.shutDown.Time, p.spec.grace)
	_, deadline, _ := p.deadline()
	consider(p.pastDeadline(now.Time), deadline, p.spec.grace)
	done, isDone := p.workDone()
	consider(isDone, done, p.spec.grace)
	return first, stopping
}

// stopping reports whether the pod has reason to stop, or has.
func (p *pod) stopping(now Moment) bool {
	_, stopping := p.stop(now)
	return stopping || p.pastDeadline(now.Time) || p.terminal() && noLaterThan(p.ended, now) || noLaterThan(p.deleted, now)
}

// interrupted reports whether the pod has a reason to stop other than that its work is done.
func (p *pod) interrupted(now Moment) bool {
	return noLaterThan(p.deleted, now) || p.givenUp.happened() || p.shutDown.happened() || p.abandoned || p.pastDeadline(now.Time)
}

// graceEnds returns the soonest that the kubelet may send a container SIGKILL. It
// is not known when the kubelet chooses the grace period, or has no cause to stop it.
func (p *pod) graceEnds(k *container, r *run, now Moment) (soonest time.Time, known bool) {
	consider := func(applies bool, began time.Time, grace time.Duration) {
		if ends := began.Add(grace); applies && (!known || ends.Before(soonest)) {
			soonest, known = ends, true
		}
	}
	if p.givenUp.happened() || p.forced || p.abandoned || p.mirror || p.restartedAll.happened() || p.node.shutdown.near(now) || p.shutDown.happened() {
		return soonest, false
	}
	consider(p.deleted.happened(), p.deleted.Time, p.grace)
	deadline, _, _ := p.deadline()
	consider(p.pastDeadline(now.Time), deadline, p.spec.grace)
	consider(k.reshaped.happened() && (r == nil || reaches(k.reshaped, r.began)), k.reshaped.Time, p.spec.grace)
	done, isDone := p.workDone()
	consider(isDone && k.role == sidecar, done, p.spec.grace)
	least, most := k.graceAlone(p, r)
	alone := k.stoppedAlone() && (!known || k.failed(p, r, k.instance()) != refuted)
	consider(r != nil && r.asked.happened() && alone, cmp.Or(r, &run{}).asked.Time, least)
	// An event from longer ago is about an earlier instance.
	consider(r == nil && k.killing.happened() && now.Time.Sub(k.killing.Time) < most+Unhurried && alone, k.killing.Time.Add(-CatchUp), least)
	for _, other := range p.containers {
		// The kill of a pod's last container for a probe or a hook is the stopping of the pod.
		if o := other.run(); o != nil && k.role == sidecar && other.role == regular {
			consider(o.asked.happened() && other.stoppedAlone() && !other.restartsAfter(failedCode), o.asked.Time, p.spec.grace)
		}
	}
	return soonest, known
}

// stoppedAlone reports whether it has a probe or a hook whose failure stops it.
func (k *containerSpec) stoppedAlone() bool { return k.killedByProbes() || k.postStart != nil }

// graceAlone bounds the grace period of a container that is stopped alone. r may be nil.
func (k *container) graceAlone(p *pod, r *run) (least, most time.Duration) {
	least, most = p.spec.grace, p.spec.grace
	var own []time.Duration
	for _, kind := range [...]probeKind{startup, liveness} {
		if probe := k.probes[kind]; probe != nil && probe.grace != nil {
			grace := seconds(*probe.grace)
			least, most = min(least, grace), max(most, grace)
			if r != nil && r.probes[kind] != nil && r.probes[kind].stands(fail) {
				own = append(own, grace)
			}
		}
	}
	if len(own) == 1 && k.restartsAfter(1) && !p.deleted.happened() {
		return own[0], own[0]
	}
	return least, most
}

// postStartRunning reports whether a postStart hook may be holding up the pod's sync.
func (p *pod) postStartRunning() bool {
	return p.has(func(k *container) bool {
		switch r := k.run(); {
		case k.postStart == nil:
			return false
		case k.journals(PostStart) && r != nil && r.postStart.calls > 0:
			return r.postStart.running() && r.alive(p, k) && !p.node.restart.since(r.postStart.began)
		case k.journals(Start):
			return r != nil && r.alive(p, k) && r.instance == nil && !k.journals(PostStart)
		}
		return !k.shownRunning() && k.notInRuntime.Seq <= k.inRuntime.Seq && (!k.created() || k.inRuntime.happened()) && !p.terminal()
	})
}

// syncFree returns when the last hook or stop that held up the pod's syncs was over, or will be.
func (p *pod) syncFree() (at time.Time) {
	for _, k := range p.containers {
		for _, r := range k.runs {
			at = latest(at, r.postStart.ended.Time)
			_, most := k.graceAlone(p, r)
			switch ends := r.asked.Time.Add(max(most, p.firstGrace) + leastGrace); {
			case r.exit.happened() && (r.asked.happened() || k.role == plainInit):
				at = latest(at, r.exit.Time)
			case r.asked.happened() && r.instance != nil && r.instance.end != nil && r.instance.diedBy(p).Before(ends):
				at = latest(at, r.instance.diedBy(p))
			case r.asked.happened():
				at = latest(at, ends)
			}
		}
		if i := k.instance(); i != nil && k.postStart != nil {
			at = latest(at, i.shown.Time)
		}
	}
	return at
}

// unseenStops is how long the stop of a container that keeps no journal may hold up the pod's syncs.
func (p *pod) unseenStops() (longest time.Duration) {
	for _, k := range p.containers {
		if _, most := k.graceAlone(p, nil); !k.journals(Start) && (k.killedByProbes() || k.reshaped.happened()) {
			longest = max(longest, most)
		}
	}
	return longest
}

// statusFrozen reports whether, after a power cut, a container runs again that its status has as
// finished for good. No status that shows this is accepted, so the pod's status stands still.
func (p *pod) statusFrozen() bool { return p.rerunUnseen() != nil }

// rerunUnseen returns the container for statusFrozen. For an init container with no journal, that is presumed.
func (p *pod) rerunUnseen() *container {
	cut := p.node.cut
	for _, k := range p.containers {
		i, r := k.instance(), k.run()
		switch {
		case !cut.since(p.arrived) || i == nil || k.status == nil || k.status.State.Terminated == nil || k.restartsAfter(k.status.State.Terminated.ExitCode):
		case k.role == plainInit && p.spec.policy == v1.RestartPolicyAlways || k.role == regular && !k.ownPolicyIsNever():
		case k.journals(Start) && r != nil && r.instance == nil && cut.begin.before(r.began) && r.alive(p, k),
			!k.journals(Start) && k.hidden(),
			!k.journals(Start) && k.role == plainInit && p.spec.policy == v1.RestartPolicyOnFailure && i.shown.before(cut.end) && k.notInRuntime.Seq <= max(k.inRuntime.Seq, cut.end.Seq):
			return k
		}
	}
	return nil
}

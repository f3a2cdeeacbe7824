package lifecycle

import (
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
)

var restartPolicy = Rule{
	ID: RestartPolicy, Source: podLifecycle,
	Claim: "Containers start, and start again, as their restart policies and rules say. An ephemeral container runs once. A pod with nothing left to run ends, and a deleted pod goes. " +
		"The node is blamed for starts that keep failing if the pod runs podproof's own program, from an image that the runtime has, with no limits, hooks, volumes or security settings.",
	Needs: "a container that ran",
	Exceptions: []string{
		"A container that was killed for a failed probe or hook has failed, whatever its exit code.",
		"A new image, or a resize that asks for it, restarts a container whatever its policy.",
		"An exit code that a power cut or a cancelled start kept from the kubelet counts as a failure.",
		"An exit that matches a RestartAllContainers rule starts every container again.",
		"A pod with a volume or a device to wait for, or an image of its own to pull, may take any time until the kubelet says that it has the image.",
	},
	line: func(c check, p *pod, k *container, r *run, l Line) {
		if before := lastOf(k.runs, 1); l.Action == Start && before != nil {
			expectMayRestart(c, p, k, before, nil)
		} else if l.Action == Start && r.number == 1 {
			c.held(p)
		}
	},
	ephemeral: func(c check, p *pod, l Line) {
		if l.Action == Start {
			c.expect(l.Run == 1, p, nil, "ephemeral-ran-again", "had its ephemeral container %q started again.", l.Container)
		}
	},
	container: func(c check, p *pod, k *container) {
		if i, before := k.instance(), lastOf(k.instances, 1); k.journals(Start) || i == nil || i.shown != c.now {
			return
		} else if before != nil && before.end != nil {
			expectMayRestart(c, p, k, nil, before)
		} else {
			c.held(p)
		}
	},
	due: func(c check, p *pod) {
		if s, stopping := p.stop(c.now); stopping {
			expectEnd(c, p, s)
		} else if !p.terminal() && !p.deleted.happened() {
			expectStarts(c, p)
		}
	},
}

// NotRestarted is the symptom of a container that does not start again after its back-off.
const NotRestarted = "not-restarted"

const notCreated = "a container could not be created"

const ownPolicyOverruled = "own-policy-overruled-by-power-cut"

func (k *containerSpec) ownPolicyIsNever() bool {
	return k.ownPolicy != nil && *k.ownPolicy == v1.ContainerRestartPolicyNever
}

// failedCode stands for the exit code of a container that was killed or lost, and sigtermCode is that of one that SIGTERM ended.
const failedCode, sigtermCode = 137, 143

// expectMayRestart judges a start that follows a run, or with no journal an instance.
func expectMayRestart(c check, p *pod, k *container, r *run, i *instance) {
	d := k.deathOf(p, r, i)
	at, began, symptom := c.now, d.began, "ran-again"
	// Only the first start in the new sandbox is the known bug's.
	if p.node.cut.begin.happened() && k.ownPolicyIsNever() && p.spec.policy != v1.RestartPolicyNever && (p.node.cut.open() || began.Time.Before(p.node.cut.end.Time)) {
		symptom = ownPolicyOverruled
	}
	c.expectEventually(p, k, question{what: "ran again, which its restart policy does not allow after how it ended.", ask: func() answer {
		var codes []int32
		failed := refuted
		if r != nil {
			if i = r.instance; r.exit.happened() {
				codes = append(codes, r.code)
			}
			if !r.exit.happened() || r.exitLost(p, k, at) || r.asked.happened() {
				codes = append(codes, failedCode)
			}
		} else if failed = k.failed(p, nil, i); failed == borneOut {
			codes = append(codes, failedCode)
		}
		if i != nil && i.end != nil && (r == nil || !r.exit.happened() || i.lost()) {
			codes = append(codes, i.end.ExitCode)
		}
		unknownState := i != nil && i.end != nil && i.end.Reason == statusUnknown && p.node.fault.since(began)
		// A plain init container that has succeeded is for init-runs-once to judge.
		again := k.role == plainInit && slices.Contains(codes, 0) || d.reachedBy(p, k, p.restartedAll) || p.mirror && p.node.fault.between(began, at)
		may := again || unknownState || slices.ContainsFunc(codes, k.restartsAfter) || d.reachedBy(p, k, k.reshaped) && noLaterThan(k.reshaped, at)
		if !may && failed == unseen && k.restartsAfter(failedCode) {
			return answer{unknown: failedUnseen}
		}
		return brokenUnless(may, symptom)
	}})
}

// expectEnd expects a pod that has cause to stop to end, and if it was deleted to go.
func expectEnd(c check, p *pod, s stop) {
	deleted := p.deleted.happened() && !p.mirror
	if p.gone || p.terminal() && (!deleted || p.finalizers) || !deleted && (p.pastDeadline(c.now.Time) || p.shutDown.happened()) {
		return
	}
	since := p.stoppedBy(s)
	switch {
	case p.postStartRunning():
	case deleted && c.now.Time.Before(p.idleSleepEnds()):
		for _, k := range p.containers {
			if r := k.run(); r != nil {
				since = latest(since, r.exit.Time)
			}
		}
		if c.overdue(p, sleepOutlastsContainer, since, Prompt) {
			c.broken(p, nil, sleepOutlastsContainer, "has no container left running, and still waits for a preStop hook that sleeps.")
		}
	case deleted && c.overdue(p, "never-removed", latest(since, p.deleted.Time, p.idleSleepEnds()), Unhurried):
		c.broken(p, nil, "never-removed", "was deleted, and is still there long after its grace period.")
	case !deleted && !p.manifestRestored && c.overdue(p, "never-ended", since, Unhurried):
		c.broken(p, nil, "never-ended", "has no container left to run, or was given up, yet it is still %s.", p.status.Phase)
	}
}

const sleepOutlastsContainer = "sleep-outlasts-container"

// idleSleepEnds returns until when a sleep hook may go on in a deleted pod whose containers have all ended, or else the zero time.
// A hook that runs the command sleep dies with its container.
func (p *pod) idleSleepEnds() (ends time.Time) {
	if !p.deleted.happened() || p.mayRun() {
		return ends
	}
	for _, k := range p.containers {
		if r := k.run(); k.preStop != nil && k.preStop.sleeps > 0 && !k.preStop.exec && r != nil && p.deleted.before(r.exit) && !r.asked.happened() {
			ends = latest(ends, latest(p.deleted.Time, p.node.quiet).Add(min(k.preStop.sleeps, p.firstGrace)))
		}
	}
	return ends
}

// stoppedBy returns when all of a stopping pod's containers must be dead. A restarted kubelet begins the grace period anew.
func (p *pod) stoppedBy(s stop) time.Time {
	free := latest(s.began, p.syncFree())
	if !p.mayRun() {
		return free
	}
	began := latest(s.began, p.node.quiet)
	for _, k := range p.containers {
		if r := k.run(); r != nil && (r.postStart.calls > 0 || r.asked.happened() && r.asked.Time.Before(s.began)) {
			began = latest(began, free) // The stop had to wait for this.
		}
	}
	return began.Add(p.unseenStops() + s.grace + 2*leastGrace)
}

// expectStarts expects each container to run that has nothing to wait for.
func expectStarts(c check, p *pod) {
	if k := p.rerunUnseen(); k != nil {
		symptom := "init-rerun-unreported"
		if k.role == regular {
			symptom = ownPolicyOverruled
		}
		if c.overdue(p, symptom, p.node.cut.end.Time, Unhurried) {
			c.broken(p, k, symptom, "runs again after a power cut, and its status does not show it.")
		}
		return
	}
	// turn is since when the containers before have been done.
	turn := p.arrived.Time
	initialized := p.has(func(k *container) bool {
		i := k.instance()
		return k.role == regular && i != nil && (p.inSandbox(i) || p.node.cut.since(i.shown) && i.mayFollowCut(p))
	})
	for _, k := range p.containers {
		i := k.instance()
		switch {
		case k.role == plainInit && (initialized || i != nil && i.end != nil && i.end.ExitCode == 0 && p.inSandbox(i)):
		case k.shownRunning():
			expectStopForChange(c, p, k)
			if k.role != regular && !initialized && (k.role == plainInit || !isStarted(k.status)) {
				return
			}
		default:
			if expectStart(c, p, k, turn); k.role != regular && !initialized {
				return
			}
		}
		if i != nil && k.role != regular {
			turn = latest(turn, i.shown.Time, i.shownEnded.Time, i.started.Time)
		}
	}
}

// inSandbox reports whether an instance belongs to the pod's present round of initialization, as far as the API has shown.
func (p *pod) inSandbox(i *instance) bool {
	cut := p.node.cut
	if i.shown.before(p.restartedAll) || i.end != nil && i.end.Reason == "Unknown" && cut.since(i.began(p)) {
		return false
	}
	return !cut.since(p.arrived) || cut.begin.before(p.cutShown) && p.cutShown.before(i.shown) ||
		!cut.open() && cut.end.before(i.shown) && (i.end == nil || i.began(p).Time.After(cut.end.Time))
}

func expectStart(c check, p *pod, k *container, since time.Time) {
	i, symptom, what := k.instance(), NotRestarted, "has ended, and its restart policy says to start it again."
	lost := p.node.cut.since(p.arrived) && (i != nil && !p.inSandbox(i) || i == nil && p.has((*container).created))
	onlyCreated := i != nil && i.onlyCreated() && i.missing.happened()
	switch {
	case k.mayRun(p):
		return // Only the status is behind.
	case onlyCreated && k.role != regular && !p.node.cut.since(p.arrived):
		since = latest(since, i.shown.Time.Add(k.longestBackOff(p)))
		symptom, what = "init-stays-created", "has been created, and is neither started nor replaced."
	case onlyCreated && p.node.cut.since(p.arrived) && p.spec.policy == v1.RestartPolicyOnFailure && !isTrue(p.status, v1.PodReadyToStartContainers):
		symptom, what = "on-failure-pod-pending-after-power-cut", "was still to start when the power was cut, and its pod gets no new sandbox."
	case k.failures != nil && p.plain() && (i == nil || i.end == nil || k.restartsAfter(i.end.ExitCode)):
		expectFailuresToEnd(c, p, k, since)
		return
	case k.status != nil && k.status.State.Waiting != nil && failedToStart(k.status.State.Waiting.Reason):
		c.notJudged(p, notCreated)
		return
	case (lost || onlyCreated && p.node.cut.since(p.arrived)) && p.spec.policy == v1.RestartPolicyNever && p.status.Phase == v1.PodPending:
		symptom, what = "never-pod-pending-after-power-cut", "was still to start when the power was cut, and its pod has neither gone on nor failed."
	case i == nil && !k.pulled.happened() && (!k.journals(Start) || (p.spec.needsOthers || p.node.kubelet.Gates[strictOrderGate]) && !p.has((*container).created)):
		if c.ended {
			c.notJudged(p, "a container may have been waiting for its image, a volume or its turn")
		}
		return
	case i == nil:
		since = latest(since, k.pulled.Time)
		symptom, what = "never-started", "has nothing to wait for, yet it does not start."
	case onlyCreated:
		since = latest(since, i.shown.Time.Add(k.longestBackOff(p)))
		symptom, what = "never-started", "has been created, and is neither started nor replaced."
	case i.end == nil || !k.restartsAfter(i.end.ExitCode) && (k.role != plainInit || i.end.ExitCode != 0) && i.shown.Seq > p.restartedAll.Seq:
		return
	case lost && p.spec.policy == v1.RestartPolicyNever:
		symptom, what = "own-policy-lost-in-power-cut", "was lost in a power cut, and a container's own restart policy says to start it again."
	case lost:
		symptom, what = "not-back-after-power-cut", "was lost in a power cut, and its restart policy says to start it again."
	}
	if i != nil && i.end != nil {
		since = latest(since, i.diedBy(p).Add(k.longestBackOff(p)), p.restartedAll.Time)
	}
	if c.syncOverdue(p, symptom, since, Unhurried) {
		c.broken(p, k, symptom, "%s", what)
	}
}

// failedToStart reports whether a reason for waiting says that an image, a hook or the runtime gave an error.
func failedToStart(reason string) bool {
	return strings.Contains(reason, "Err") || isPullFailure(reason) || reason == statusUnknown
}

// The gates of podproof's candidate kubelet, which may hold a pod back for another, or reject it for another.
const (
	priorityOrderGate = "PodStartingOrderByPriority"
	strictOrderGate   = "PodStartingOrderByPriorityStrict"
)

// expectStopForChange expects a running container to make way for a new image, or for a restart of all.
func expectStopForChange(c check, p *pod, k *container) {
	i := k.instance()
	if i == nil || !k.mayRun(p) || i.run != nil && i.run.asked.happened() {
		return
	}
	changed := i.shown.before(k.newImage) || i.shown.before(k.reshaped) && indexOf(p.status, v1.PodResizePending) < 0 && !k.resizedBefore
	symptom := "old-container-runs"
	if k.role == sidecar && i.shown.before(k.newImage) {
		symptom = "old-sidecar-image"
	}
	if changed && k.role != plainInit && c.syncOverdue(p, symptom, k.reshaped.Time, Unhurried) {
		c.broken(p, k, symptom, "has long had a new image, or a new size that needs a restart, and has not been replaced.")
	}
	if i.shown.before(p.restartedAll) && p.restartedAll.Time.Sub(i.began(p).Time) > slack && c.syncOverdue(p, "not-restarted-with-all", p.restartedAll.Time, Unhurried) {
		c.broken(p, k, "not-restarted-with-all", "still runs, although another's exit called for all to restart.")
	}
}

func quote(name string) string { return strconv.Quote(name) }

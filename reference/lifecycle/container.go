package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
)

// container is what is remembered of one container of a pod, over all its runs.
// The API speaks of instances, which have IDs, and the journal of runs, which have numbers.
type container struct {
	*containerSpec
	// status is the latest, or nil. was is the one before, if it was of the same instance.
	status, was *v1.ContainerStatus
	// instances and runs are the latest few, oldest first.
	instances []*instance
	runs      []*run
	// stateChanged is when the status last began or ceased to show it running.
	stateChanged Moment
	// startedBefore is when a run first passed its startup probe or counted as started.
	startedBefore Moment
	// onceEnded is set once it has been shown as terminated.
	onceEnded bool
	// lastCount is the restart count of the last status with an ID, if counted is set.
	lastCount int32
	counted   bool

	// miscounted is set once the kubelet has lost a container or failed to start
	// one, after which its count and the journal's may differ.
	miscounted bool
	// lostLastState is set once one of its instances has had no last state.
	lostLastState bool
	// unheard counts the starts that a fault may have ended before their first line.
	unheard, faultsAtLine int
	// restarts are those that the present kubelet has surely made, and failedStarts the tries that may also have counted.
	restarts, failedStarts int
	// failures is set while it keeps failing to start.
	failures *startFailures
	// countAtReset is its restart count when its back-off last started again.
	countAtReset int32

	// reshaped is the last change of image or size, and newImage the last of image.
	reshaped, newImage Moment
	// resized is the last change of any request or limit, or the end of the wait for one.
	resized Moment
	// resizedBefore is set if its last resize may only have taken back an earlier one.
	resizedBefore bool
	// The last times that the API told of these.
	oomKilled, startAborted, hookFailed, killing, pulled Moment
	// The last times that a call to stop it, to remove it or to run a command in it failed.
	stopFailed, removalFailed, execFailed Moment
	// probeBlamed is set if the last Killing event named a probe.
	probeBlamed bool
	counts      [probeKinds]*countedProbe
	// inRuntime is when the runtime last had it running, and notInRuntime when it last had not.
	inRuntime, notInRuntime Moment
	// unreported is when the runtime had it running with an ID that the API had not shown.
	unreported Moment

	// initialized is when it last did its part of initializing the pod, and
	// ordered when its start was last checked against the others.
	initialized, ordered Moment
	// volumes are the emptyDirs that it has written to, with when it first did.
	volumes map[string]Moment
}

// instance is one life of a container, by the API.
type instance struct {
	id    string
	count int32
	// faults is how many its node had had when it was first shown.
	faults int
	// shown is when it first appeared, and the others when it was first shown so.
	shown, shownRunning, shownEnded Moment
	// started and ready are when those flags last changed.
	started, ready         Moment
	startedRace, readyRace overwrite
	everStarted            bool
	// startedAt is by the node's clock.
	startedAt time.Time
	end       *v1.ContainerStateTerminated
	run       *run
	// deathChecked is set once its death has been asked for a cause, and missing when the runtime was found not to run it.
	deathChecked bool
	missing      Moment
	// unstarted is the symptom that its being taken for started was given.
	unstarted string
	// unearned is set while it is ready with no probe passed.
	unearned bool
	// listed is set once the runtime has listed it as the newest, and alone if that first list lacked the one before it.
	listed, alone bool
	// lastStateAsked is set once its want of a last state has been asked for a cause.
	lastStateAsked bool
}

const remembered = 3

// The reasons that a kubelet gives for an end that it did not see, and for a start that failed.
const (
	statusUnknown = "ContainerStatusUnknown"
	startError    = "StartError"
)

func lastOf[T any](items []*T, back int) *T {
	if len(items) <= back {
		return nil
	}
	return items[len(items)-1-back]
}

func (k *container) instance() *instance { return lastOf(k.instances, 0) }
func (k *container) run() *run           { return lastOf(k.runs, 0) }

func (k *container) shownRunning() bool { return k.status != nil && k.status.State.Running != nil }
func (k *container) ready() bool        { return k.status != nil && k.status.Ready }
func (k *container) created() bool      { return len(k.instances) > 0 }

func isStarted(s *v1.ContainerStatus) bool { return s != nil && s.Started != nil && *s.Started }

func (k *container) applyStatus(p *pod, s *v1.ContainerStatus, now Moment) {
	if k.was, k.status = k.status, s; s == nil {
		return
	}
	if k.was != nil && k.was.ContainerID != s.ContainerID {
		k.was = nil
	}
	// A life too short for a status of its own shows only as the last state.
	if last := s.LastTerminationState.Terminated; last != nil && last.ContainerID != "" && last.ContainerID != s.ContainerID {
		i := k.find(last.ContainerID)
		if i == nil && k.find(s.ContainerID) == nil && s.RestartCount > 0 && (!k.created() || k.instance().count < s.RestartCount-1) {
			i = k.add(p, last.ContainerID, s.RestartCount-1, now)
		}
		k.applyEnd(p, i, last, now)
	}
	i := k.find(s.ContainerID)
	if i == nil && s.ContainerID != "" {
		i = k.add(p, s.ContainerID, s.RestartCount, now)
	}
	if last := s.LastTerminationState.Terminated; last != nil && s.State.Waiting != nil && (last.ContainerID == s.ContainerID || last.ContainerID == "") {
		k.applyEnd(p, i, last, now)
	}
	k.applyEnd(p, i, s.State.Terminated, now)
	if w := s.State.Waiting; w != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing", "CrashLoopBackOff"}, w.Reason) {
		k.failedStarts++
		k.miscounted = k.miscounted || w.Reason == "RunContainerError" || w.Reason == "CreateContainerError"
		if w.Reason == "PostStartHookError" {
			k.hookFailed = now
		}
	}
	k.applyStartFailure(p, now)
	if k.onceEnded = k.onceEnded || s.State.Terminated != nil; isStarted(s) {
		k.startedBefore = cmp.Or(k.startedBefore, now)
	}
	if k.was == nil || (k.was.State.Running == nil) != (s.State.Running == nil) {
		k.stateChanged = now
	}
	if i == nil {
		return
	}
	if s.State.Running != nil {
		i.shownRunning, i.startedAt = cmp.Or(i.shownRunning, now), s.State.Running.StartedAt.Time
		p.setClock(i.startedAt, now)
	}
	if isStarted(s) != isStarted(k.was) {
		i.started, i.startedRace.before, i.everStarted = now, i.started, true
	}
	if s.Ready != (k.was != nil && k.was.Ready) {
		i.ready, i.readyRace.before = now, i.ready
	}
	k.link(p)
}

// applyEndOfDeferral moves a resize to when the kubelet may have granted it.
func (k *container) applyEndOfDeferral(now Moment) {
	if !k.resized.happened() {
		return
	}
	if i := k.instance(); k.reshaped == k.resized && i != nil && k.reshaped.before(i.shown) {
		k.reshaped, k.resizedBefore = now, true
	}
	k.resized = now
}

func (k *container) find(id string) *instance {
	for _, i := range k.instances {
		if i.id == id {
			return i
		}
	}
	return nil
}

func (k *container) add(p *pod, id string, count int32, now Moment) *instance {
	k.instances = append(k.instances[max(0, len(k.instances)-remembered+1):], &instance{id: id, count: count, faults: p.node.faults, shown: now})
	for _, counted := range k.counts {
		if counted != nil {
			counted.forgetStreak()
		}
	}
	return k.instance()
}

func (k *container) applyEnd(p *pod, i *instance, t *v1.ContainerStateTerminated, now Moment) {
	if t == nil {
		return
	}
	k.miscounted = k.miscounted || t.Reason == statusUnknown || t.Reason == startError || t.Reason == "ContainerCannotRun"
	if i == nil || i.end != nil && (i.end.Reason != statusUnknown || t.Reason == statusUnknown) {
		return
	}
	i.end, i.shownEnded = t, now
	if isSet(t.StartedAt.Time) {
		i.startedAt = t.StartedAt.Time
	}
	p.setClock(i.startedAt, now)
	p.setClock(t.FinishedAt.Time, now)
	if isSet(i.startedAt) && t.FinishedAt.Sub(i.startedAt) > backOffResets+Prompt {
		k.countAtReset = i.count
	}
	switch t.Reason {
	case "OOMKilled":
		k.oomKilled = now
	case startError:
		k.startAborted = now
	}
	if k.restartsAllAfter(t.ExitCode) && (i.run == nil || !i.run.exit.happened()) {
		p.restartedAll = now
	}
}

// link pairs instances with runs: by their numbers while both have counted every start, and otherwise by when they began.
func (k *container) link(p *pod) {
	counted := !k.miscounted && k.unheard == 0 && !k.mayCountAnew(p)
	for _, i := range k.instances {
		if i.run != nil {
			continue
		}
		fitting := slices.DeleteFunc(slices.Clone(k.runs), func(r *run) bool {
			near := isSet(i.startedAt) && p.local(i.startedAt).Sub(r.began.Time).Abs() < slack
			return r.instance != nil || counted && r.number != int(i.count)+1 || !counted && !near
		})
		if len(fitting) > 0 {
			// Times cannot tell quick runs apart, so it is the first of them unless its exit code says otherwise.
			r := fitting[max(0, slices.IndexFunc(fitting, func(r *run) bool { return i.end != nil && r.exit.happened() && r.code == i.end.ExitCode }))]
			i.run, r.instance, r.linkedByTime = r, i, r.number != int(i.count)+1
		}
	}
}

// mayCountAnew reports whether the kubelet may have removed the old container that carried the restart count.
func (k *container) mayCountAnew(p *pod) bool {
	return p.restartedAll.happened() || p.manifestRestored || k.role != regular && p.initializesAgain(p.arrived)
}

// began returns when an instance started, as well as it is known.
func (i *instance) began(p *pod) Moment {
	switch {
	case i.run != nil:
		return i.run.began
	case isSet(i.startedAt):
		return Moment{i.shown.Seq, p.local(i.startedAt)}
	}
	return i.shown
}

// beganAfter returns the soonest that an instance can have started. Without a run, its pod needs a start time.
func (i *instance) beganAfter(p *pod) time.Time {
	if i.run != nil {
		return i.run.began.Time
	}
	return p.arrived.Time.Add(i.startedAt.Sub(p.status.StartTime.Time) - CatchUp)
}

// inherited reports whether the present kubelet may have found the instance running.
func (i *instance) inherited(p *pod) bool { return p.node.inherited(i.began(p)) }

func (n *node) inherited(began Moment) bool {
	return n.restart.begin != n.cut.begin && (n.restart.since(began) || began.Time.Sub(n.restart.end.Time) < CatchUp)
}

// diedBy and diedAfter bound the time of an instance's end.
func (i *instance) diedBy(p *pod) time.Time {
	if by := p.local(i.end.FinishedAt.Time).Add(time.Second); isSet(i.end.FinishedAt.Time) && by.Before(i.shownEnded.Time) {
		return by
	}
	return i.shownEnded.Time
}

func (i *instance) diedAfter(p *pod) time.Time {
	if !isSet(i.end.FinishedAt.Time) || i.lost() {
		return time.Time{}
	}
	// If every status of the pod came late, so does local. The length of its life does not depend on that.
	died := p.local(i.end.FinishedAt.Time)
	if isSet(i.startedAt) && (i.run != nil || p.status.StartTime != nil) {
		died = earliest(died, i.beganAfter(p).Add(i.end.FinishedAt.Sub(i.startedAt)+CatchUp))
	}
	return died.Add(-slack)
}

// onlyCreated reports whether no witness has an instance running or ended. A fault between two calls leaves one so.
func (i *instance) onlyCreated() bool {
	return i.end == nil && !i.shownRunning.happened() && i.run == nil
}

// lost reports whether the runtime or the kubelet made up an instance's end.
func (i *instance) lost() bool {
	return slices.Contains([]string{"Unknown", statusUnknown, startError, "RestartingAllContainers"}, i.end.Reason)
}

// signalled reports whether an instance's exit code is that of SIGTERM or SIGKILL, and not for want of memory.
func (i *instance) signalled() bool {
	return (i.end.ExitCode == failedCode || i.end.ExitCode == sigtermCode) && !i.lost() && i.end.Reason != "OOMKilled"
}

// lostInCut reports whether the status of a moment is the first to show that the runtime lost an instance that had run after a time.
func (k *container) lostInCut(now, after Moment) bool {
	return slices.ContainsFunc(k.instances, func(i *instance) bool {
		return i.shownEnded == now && i.end.Reason == "Unknown" && !i.shownRunning.before(after)
	})
}

// mayFollowCut reports whether an instance was first shown once the last power cut had begun, and no witness has told of its end.
func (i *instance) mayFollowCut(p *pod) bool {
	return p.node.cut.begin.before(i.shown) && i.end == nil && !i.missing.happened()
}

// mayRun reports whether the container may be running, by every witness that has spoken of it.
func (k *container) mayRun(p *pod) bool {
	if r := k.run(); r != nil {
		return r.alive(p, k)
	}
	i := k.instance()
	return i != nil && i.end == nil && !i.missing.happened() && !p.node.cut.since(i.shown)
}

// applyRuntime returns the runtime's containers that are this one.
func (k *container) applyRuntime(p *pod, r Runtime) (found []RuntimeContainer) {
	named := true
	for _, c := range r.Containers {
		known := slices.ContainsFunc(k.instances, func(i *instance) bool { return i.is(c) })
		if named = named && c.Pod != ""; known || !p.reusesName && c.Pod == p.name && c.Container == k.name {
			found = append(found, c)
		}
	}
	i := k.instance()
	switch runs := i != nil && slices.ContainsFunc(found, func(c RuntimeContainer) bool { return c.Running && i.is(c) }); {
	case runs && i.run != nil && i.run.instance == i && !i.run.linkedByTime:
		i.run.noteHeldExit(p, k, r.Asked)
	case !runs && i != nil && i.shown.Seq <= r.Asked.Seq:
		i.missing = cmp.Or(i.missing, r.Asked)
	}
	if before := lastOf(k.instances, 1); before != nil && !i.listed && i.shown.Seq <= r.Asked.Seq && slices.ContainsFunc(found, i.is) {
		i.listed, i.alone = true, !slices.ContainsFunc(found, before.is)
	}
	if slices.ContainsFunc(found, func(c RuntimeContainer) bool { return c.Running }) {
		k.inRuntime = r.Asked
	} else if named || i != nil && i.run == k.run() {
		k.notInRuntime = r.Asked
	}
	return found
}

func (i *instance) is(c RuntimeContainer) bool {
	_, id, _ := strings.Cut(i.id, "://")
	return id == c.ID
}

func (k *container) applyFault(f Fault) {
	newKubelet := f.Effect == RestartsKubelet || f.Effect == CutsPower
	if newKubelet {
		k.restarts, k.failedStarts = 0, 0
		if i := k.instance(); i != nil {
			k.countAtReset = i.count
		}
	} else if (f.Effect == RestartsRuntime || f.Effect == FailsCalls) && f.Ended && !k.shownRunning() {
		k.failedStarts += 2
	}
	for kind, counted := range k.counts {
		if r := k.run(); r != nil && r.probes[kind] != nil {
			r.probes[kind].forgetStreak()
		}
		if counted != nil {
			counted.applyFault(newKubelet)
		}
	}
}

// Describe puts a container's state in a few words.
func Describe(state v1.ContainerState) string {
	switch {
	case state.Running != nil:
		return "running"
	case state.Terminated != nil:
		return fmt.Sprintf("exited %d (%s)", state.Terminated.ExitCode, state.Terminated.Reason)
	case state.Waiting != nil:
		return fmt.Sprintf("waiting (%s)", state.Waiting.Reason)
	}
	return "no state"
}

package invariant

import (
	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
)

// container is what is remembered of one container of a pod, over all its runs.
type container struct {
	name string

	// What the API last said. id is the last that it gave, and ids counts them.
	id                      string
	ids                     int
	restarts                int32
	running, started, ready bool
	// everRunning and everStarted are about the present ID, as is end, which is
	// how it ended, if it has.
	everRunning, everStarted bool
	end                      *exit
	// onceStarted and onceEnded are set once any of its IDs has been shown as started, or as terminated.
	onceStarted, onceEnded bool
	// shown is when the present ID first appeared, and faultsAtShown counts the faults before it.
	shown         history.Moment
	faultsAtShown int
	// miscounted is set once the kubelet has lost a container or failed to start
	// one, after which its count and the journal's may differ.
	miscounted bool
	// reshaped is the last change of image or size, and probeKilled the last time
	// that the kubelet blamed a probe.
	reshaped, probeKilled history.Moment
	oomKilled             history.Moment
	// readyRises counts the times that Ready turned true.
	readyRises int

	// What the journal says. run is the latest, or nil.
	run    *run
	starts int
	// unheard counts the starts that a fault may have ended before their first line.
	unheard int
	// faultsAtSign is the node's count at the container's last line, or at the pod's arrival.
	faultsAtSign int
	// startupPassedIn and readinessPassedIn are the last runs, from 1, in which the probe passed.
	startupPassedIn, readinessPassedIn int
	// recoveries counts the readiness passes that were news to the kubelet.
	recoveries int
	// initialized is when it last did its part of initializing the pod, and
	// ordered when its start was last checked against the others.
	initialized, ordered history.Moment
	// aborted is the latest instance whose start the runtime gave up, and abortedAt when that showed.
	aborted   string
	abortedAt history.Moment
}

type exit struct {
	code   int32
	reason string
}

// run is one life of a container, by the journal.
type run struct {
	began         history.Moment
	faultsAtStart int
	// termed is set once it got SIGTERM, and exited once it ended by its own hand.
	termed, exited bool
	// mourned is set once its death has been asked for a cause.
	mourned         bool
	startupFailures int32
	livenessFailed  bool
	// passing is set while its last readiness probe passed, and faultsAtPass is the node's count then.
	passing      bool
	faultsAtPass int
}

// outlived reports whether the run may be older than its node's latest fault.
func (r *run) outlived(n *node) bool {
	return r.faultsAtStart < n.faults
}

// statusUnknown is the reason that a kubelet gives for an end that it did not see.
const statusUnknown = "ContainerStatusUnknown"

func (k *container) applyStatus(s *v1.ContainerStatus, n *node, now history.Moment) {
	if k.isReplacedBy(s) {
		k.id, k.shown, k.faultsAtShown = s.ContainerID, now, n.faultsBefore(now)
		k.everRunning, k.everStarted, k.end = false, false, nil
		k.ids++
	}
	if s.ContainerID != "" {
		k.restarts = s.RestartCount
	}
	k.running, k.started, k.ready = s.State.Running != nil, isStarted(s), s.Ready
	k.everRunning, k.everStarted = k.everRunning || k.running, k.everStarted || k.started
	k.onceStarted, k.onceEnded = k.onceStarted || k.started, k.onceEnded || s.State.Terminated != nil
	k.miscounted = k.miscounted || miscounts(s)
	if t := s.State.Terminated; t != nil && s.ContainerID != "" && (k.end == nil || k.end.reason == statusUnknown) {
		k.end = &exit{t.ExitCode, t.Reason}
	}
	for _, t := range [...]*v1.ContainerStateTerminated{s.State.Terminated, s.LastTerminationState.Terminated} {
		if t != nil && t.Reason == "OOMKilled" {
			k.oomKilled = now
		}
		if t != nil && t.Reason == "StartError" && t.ContainerID != k.aborted {
			k.aborted, k.abortedAt = t.ContainerID, now
		}
	}
}

func (k *container) applyEntry(e *history.Entry, n *node, now history.Moment) {
	if e.Deed == history.Start {
		k.starts++
		k.unheard += k.interruptions(n)
		k.run = &run{began: now, faultsAtStart: n.faultsBefore(now)}
	}
	k.faultsAtSign = n.faults
	r := k.run
	if r == nil {
		return
	}
	switch passed := e.Detail == "pass"; e.Deed {
	case history.Term:
		r.termed = true
	case history.Exit:
		r.exited = true
	case history.LivenessProbe:
		r.livenessFailed = r.livenessFailed || !passed
	case history.StartupProbe:
		if passed {
			k.startupPassedIn = k.starts
		} else {
			r.startupFailures++
		}
	case history.ReadinessProbe:
		if passed && (!r.passing || r.faultsAtPass != n.faults) {
			k.recoveries++
		}
		if r.passing = passed; passed {
			k.readinessPassedIn, r.faultsAtPass = k.starts, n.faults
		}
	}
}

// interruptions counts the faults since the container's last line that may each
// have cut a start short. Of a run that never exited, one was what killed it.
func (k *container) interruptions(n *node) int {
	if k.run == nil || k.run.exited {
		return n.faults - k.faultsAtSign
	}
	return max(0, n.faults-k.faultsAtSign-1)
}

// alive reports whether the journal has the container running.
func (k *container) alive(n *node) bool {
	return k.run != nil && !k.run.exited && !n.mayHaveKilled(k.run.began)
}

func (k *container) isReplacedBy(s *v1.ContainerStatus) bool {
	return s.ContainerID != "" && s.ContainerID != k.id
}

func isStarted(s *v1.ContainerStatus) bool {
	return s.Started != nil && *s.Started
}

// miscounts reports whether a status tells of a container that was lost, or that never ran.
func miscounts(s *v1.ContainerStatus) bool {
	for _, t := range [...]*v1.ContainerStateTerminated{s.State.Terminated, s.LastTerminationState.Terminated} {
		if t != nil && (t.Reason == statusUnknown || t.Reason == "StartError" || t.Reason == "ContainerCannotRun") {
			return true
		}
	}
	w := s.State.Waiting
	return w != nil && (w.Reason == "RunContainerError" || w.Reason == "CreateContainerError")
}

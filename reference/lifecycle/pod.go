package lifecycle

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// pod is what is remembered of a pod.
type pod struct {
	name string
	uid  types.UID
	node *node
	// spec is nil until the API has shown the pod. earlyLines are its journal until then.
	spec       *podSpec
	earlyLines []earlyLine
	containers []*container
	// reusesName is set when an earlier pod had this name.
	reusesName, mirror, finalizers bool
	// idleWrites counts the statuses in a row that had no news.
	idleWrites int
	// lostRecord is set once the runtime has been told to forget one of its containers.
	lostRecord bool
	// exitsReleased is by when the runtime must have told of the exits that it kept back. The kubelet can do nothing about them before.
	exitsReleased time.Time
	// leftOver is set while the last search of its node found something of it, after it had gone.
	leftOver bool
	// straySince and strayLast are the first and the latest of an unbroken row of looks at the runtime that found a live sandbox too many.
	straySince, strayLast Moment
	// resized is set once its requests have changed, after which its spec need not be what it holds.
	resized bool

	// status is the latest, from the moment updated, and was the one before.
	status, was     *v1.PodStatus
	updated, wasAt  Moment
	arrived, raised Moment
	generation      int64
	// synced is when the latest generation that the kubelet has reported was raised.
	synced Moment
	// conditionsSince holds when each of the status's conditions took its value.
	conditionsSince []Moment
	// lastUnready is when it was last not Ready, before the status in hand.
	lastUnready Moment
	// gateWasOpen is set once all its readiness gates have been true.
	gateWasOpen bool
	// addressed is when its IP or its host's last changed, or a container started while it had none.
	addressed Moment
	// ip is the last that it had with a container running, from ipSince.
	ip        string
	ipSince   Moment
	hadHostIP bool
	// outcome is its first terminal phase, and ended when that came.
	outcome v1.PodPhase
	ended   Moment
	// atFault is its status as the last fault began.
	atFault *v1.PodStatus
	// cutShown is its first status from after the last power cut.
	cutShown Moment
	// keptRunning is set once a container of it has run through a restart of the kubelet or the runtime.
	keptRunning bool
	// restartedAll is the last exit that called for all its containers to start again.
	restartedAll Moment
	termination

	// nodeClock is added to a time in its status, and journalClock to an uptime, to get the recorder's time.
	nodeClock    *time.Duration
	journalClock time.Time
	uptime       time.Duration

	questions []question
	// remarks are what rules have said of it, and late the symptoms whose allowance it has outrun.
	remarks, late []remark
	exercised     []int32
	watched       bool
	// forgotten is set once it is no longer judged.
	forgotten bool
	visited   time.Time
}

type earlyLine struct {
	at Moment
	Line
}

const maxEarlyLines = 1000

func (p *pod) container(name string) *container {
	for _, k := range p.containers {
		if k.name == name {
			return k
		}
	}
	return nil
}

func (p *pod) has(match func(*container) bool) bool { return slices.ContainsFunc(p.containers, match) }

func (p *pod) applySpec(spec *podSpec, now Moment) {
	if p.reusesName {
		spec = spec.withoutJournal()
	}
	if p.spec != nil && spec.deadline != nil && (p.spec.deadline == nil || *p.spec.deadline != *spec.deadline) {
		p.deadlineSet = now
	}
	p.resized = p.resized || p.spec != nil && !maps.Equal(p.spec.claim.Amounts, spec.claim.Amounts)
	known := p.containers
	p.spec, p.containers = spec, make([]*container, len(spec.containers))
	for i, s := range spec.containers {
		k := &container{}
		if j := slices.IndexFunc(known, func(k *container) bool { return k.name == s.name }); j >= 0 {
			k = known[j]
			s.probes, s.postStart, s.preStop, s.journaled = k.probes, k.postStart, k.preStop, k.journaled // The API lets no one change them.
			if k.resources != s.resources {
				k.resized = now
			}
			if k.image != s.image {
				k.reshaped, k.newImage = now, now
			} else if k.size != s.size {
				k.reshaped, k.resizedBefore = now, k.reshaped.happened()
			}
		}
		k.containerSpec, p.containers[i] = s, k
	}
}

func (p *pod) applyVersion(v PodVersion, now Moment) {
	if p.hasNewerStatus = p.hasNewerStatus || p.status != nil && p.ofNewManifest(&v.Status); p.hasNewerStatus {
		v.Status = *p.status // No rule is to hold it to what another pod has done.
	}
	if p.was, p.wasAt = cmp.Or(p.status, &v1.PodStatus{}), p.updated; p.status != nil && !isTrue(p.was, v1.PodReady) {
		p.lastUnready = now
	}
	if p.updated.before(p.node.fault.begin) {
		p.atFault = p.status
	}
	p.status, p.updated, p.uid, p.finalizers = new(v.Status), now, v.Meta.UID, len(v.Meta.Finalizers) > 0
	_, p.mirror = v.Meta.Annotations[v1.MirrorPodAnnotationKey]
	if v.Meta.Generation > p.generation {
		p.raised = now
	}
	if p.generation = v.Meta.Generation; p.generation > 0 && p.status.ObservedGeneration == p.generation {
		p.synced = p.raised
	}
	since := make([]Moment, len(p.status.Conditions))
	for i, c := range p.status.Conditions {
		since[i] = now
		if j := indexOf(p.was, c.Type); j >= 0 && p.was.Conditions[j].Status == c.Status {
			since[i] = p.conditionsSince[j]
		}
	}
	p.conditionsSince = since
	if p.status.StartTime != nil {
		p.setClock(p.status.StartTime.Time, now)
	}
	for _, k := range p.containers {
		if indexOf(p.was, v1.PodResizePending) >= 0 && indexOf(p.status, v1.PodResizePending) < 0 {
			k.applyEndOfDeferral(now)
		}
		k.applyStatus(p, statusOf(p.status, k.name), now)
	}
	if p.status.PodIP != p.was.PodIP || p.status.HostIP != p.was.HostIP || p.status.PodIP == "" && p.has(func(k *container) bool { return k.stateChanged == now }) {
		p.addressed = now
	}
	// A real node may start its pods again long before the cut's last record. What ran after the previous cut died in this one.
	if cut := &p.node.cut; cut.open() && p.has(func(k *container) bool { return k.lostInCut(now, cut.end) }) {
		cut.set(false, now)
	}
	if cut := p.node.cut; p.cutShown.before(cut.begin) && !cut.open() {
		p.cutShown = now
	}
	p.applyTermination(v, now)
	if isTerminal(p.status) && p.outcome == "" {
		p.outcome, p.ended = p.status.Phase, now
	}
}

// applyEvent returns the container that the event says is being killed, if any.
func (p *pod) applyEvent(e Event, now Moment) *container {
	switch {
	case isRejection(e.Reason):
		p.rejection = cmp.Or(p.rejection, e.Message)
		p.giveUp(e.Reason, now)
	case e.Reason == evicted, e.Reason == preempting:
		p.giveUp(e.Reason, now)
	case e.Reason == "SandboxChanged":
		p.sandboxChanged = true
	case e.Reason == "Failed" && slices.Contains([]string{"Error: ErrImagePull", "Error: ImagePullBackOff"}, e.Message):
		// These follow the event of a failed pull, and are no tries of their own.
	case e.Reason == "Failed", e.Reason == "FailedPostStartHook":
		// The event does not say which container it is about.
		for _, k := range p.containers {
			if k.failedStarts++; e.Reason == "Failed" {
				k.miscounted = true
			} else if k.postStart != nil {
				k.hookFailed = now
			}
		}
	case e.Reason == "Pulled":
		for _, k := range p.containers {
			if strings.Contains(e.Message, quote(k.image)) {
				k.pulled = now
			}
		}
	case e.Reason == "Killing":
		// The message is "Stopping container main" or "Container main failed liveness probe, ...".
		_, rest, _ := strings.Cut(strings.ToLower(e.Message), "container ")
		name, why, _ := strings.Cut(rest, " ")
		k := p.container(name)
		if k != nil {
			k.killing, k.probeBlamed = now, strings.Contains(why, " probe")
		}
		return k
	}
	return nil
}

func (p *pod) applyFault(f Fault, now Moment) {
	running := p.has((*container).shownRunning)
	switch {
	case f.Ended:
	case f.Effect == ShutsDown && running && !p.mirror:
		p.shutDown = cmp.Or(p.shutDown, now)
	case f.Effect == RestartsKubelet || f.Effect == RestartsRuntime || f.Effect == CutsOff:
		p.keptRunning = p.keptRunning || running
	}
	for _, k := range p.containers {
		// A fault that kills nothing cannot cut short the start of a container that is running.
		if r := k.run(); !f.Ended && r != nil && r.alive(p, k) && !r.asked.happened() && f.Effect.KillsNothing() && r.instance != nil {
			k.faultsAtLine++
		}
		k.applyFault(f)
	}
}

// setClock learns from a timestamp, which cannot be later than its observation.
func (p *pod) setClock(stamp time.Time, now Moment) {
	if offset := now.Time.Sub(stamp); isSet(stamp) && (p.nodeClock == nil || offset < *p.nodeClock) {
		p.nodeClock = &offset
	}
}

// local returns a time of the node's by the recorder's clock. It may be a second early, or as late as the quickest status.
func (p *pod) local(stamp time.Time) time.Time {
	return stamp.Add(*cmp.Or(p.nodeClock, new(time.Duration)))
}

// isSet reports whether a timestamp is real. A container that never started has the Unix epoch.
func isSet(stamp time.Time) bool { return stamp.Unix() > 0 }

// written returns when a journal line was written, by the recorder's clock.
func (p *pod) written(uptime time.Duration, heard time.Time) time.Time {
	if boot := heard.Add(-uptime); p.journalClock.IsZero() || boot.Before(p.journalClock) || uptime < p.uptime-time.Second || uptime == 0 {
		p.journalClock = boot
	}
	p.uptime = uptime
	return latest(p.journalClock.Add(uptime), heard.Add(-Prompt/2))
}

// disturbed reports whether the pod's node has had a fault while the pod was there.
func (p *pod) disturbed() bool { return p.node.fault.since(p.arrived) }

// initializesAgain reports whether the pod has had cause, since a moment, to run its init containers again.
func (p *pod) initializesAgain(at Moment) bool {
	return p.node.cut.since(at) || reaches(p.restartedAll, at) || p.mirror && p.node.shutdown.since(at)
}

// atRest reports whether the kubelet has nothing left to do for the pod.
func (p *pod) atRest() bool {
	if p.status == nil {
		return true
	}
	over := p.gone || p.terminal() && !p.deleted.happened()
	return over && !p.mayRun() && !p.straySince.happened()
}

func (p *pod) mayRun() bool { return p.has(func(k *container) bool { return k.mayRun(p) }) }

// running reports whether the API has a container of the pod running, and no other witness knows better.
func (p *pod) running() bool {
	return p.has(func(k *container) bool { return k.shownRunning() && k.mayRun(p) })
}

func (p *pod) terminal() bool { return isTerminal(p.status) }

// newlyTerminal reports whether the status in hand is the pod's first that has ended.
func (p *pod) newlyTerminal() bool { return p.ended == p.updated }

func isTerminal(s *v1.PodStatus) bool {
	return s != nil && (s.Phase == v1.PodSucceeded || s.Phase == v1.PodFailed)
}

func indexOf(s *v1.PodStatus, kind v1.PodConditionType) int {
	for i := range s.Conditions {
		if s.Conditions[i].Type == kind {
			return i
		}
	}
	return -1
}

func isTrue(s *v1.PodStatus, kind v1.PodConditionType) bool {
	i := indexOf(s, kind)
	return i >= 0 && s.Conditions[i].Status == v1.ConditionTrue
}

// since returns when a condition took its value, or for one that is absent when the pod arrived.
func (p *pod) since(kind v1.PodConditionType) Moment {
	if i := indexOf(p.status, kind); i >= 0 {
		return p.conditionsSince[i]
	}
	return p.arrived
}

func statusOf(s *v1.PodStatus, name string) *v1.ContainerStatus {
	for _, list := range [...][]v1.ContainerStatus{s.InitContainerStatuses, s.ContainerStatuses} {
		for i := range list {
			if list[i].Name == name {
				return &list[i]
			}
		}
	}
	return nil
}

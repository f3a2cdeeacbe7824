package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
)

// This file is a small kubelet that keeps the rules. It shares no logic with the model.

func (a *actor) has(is func(*box) bool) bool { return slices.ContainsFunc(a.boxes, is) }

func (a *actor) status() v1.PodStatus {
	s := v1.PodStatus{Phase: v1.PodPending, QOSClass: v1.PodQOSBestEffort, StartTime: a.Status.StartTime, ObservedGeneration: a.Generation, PodIP: fmt.Sprintf("10.0.%s.%d", a.UID, a.sandbox)}
	for _, b := range a.boxes {
		if b.init {
			s.InitContainerStatuses = append(s.InitContainerStatuses, *b.status.DeepCopy())
		} else {
			s.ContainerStatuses = append(s.ContainerStatuses, *b.status.DeepCopy())
		}
	}
	switch failed := a.reason != "" || a.has(func(b *box) bool { return !b.sidecar && (b.code != 0 || b.run == 0) }); {
	case a.ended && failed:
		s.Phase, s.Reason = v1.PodFailed, a.reason
	case a.ended:
		s.Phase = v1.PodSucceeded
	case a.initialized && !a.has(func(b *box) bool { return b.status.ContainerID == "" }):
		s.Phase = v1.PodRunning
	}
	ready := !a.has(func(b *box) bool { return (b.sidecar || !b.init) && !b.status.Ready })
	setCondition(&s, v1.PodReadyToStartContainers, !a.ended)
	setCondition(&s, v1.PodInitialized, len(a.Spec.InitContainers) == 0 || a.has(func(b *box) bool { return !b.init && b.status.ContainerID != "" }))
	setCondition(&s, v1.ContainersReady, ready)
	setCondition(&s, v1.PodReady, ready && (a.gateOpen || len(a.Spec.ReadinessGates) == 0))
	if len(a.Spec.ReadinessGates) > 0 {
		setCondition(&s, gate, a.gateOpen)
	}
	return s
}

func (a *actor) tick() {
	if a.ended {
		if a.DeletionTimestamp != nil && !a.gone && !a.paused {
			a.gone = true
			a.record()
		}
		return
	}
	a.write()
	for _, b := range a.boxes {
		if b.alive && !a.unprobed && b.status.State.Running != nil {
			b.probe()
		}
	}
	if d := a.Spec.ActiveDeadlineSeconds; d != nil && !a.paused && a.timeline.now.Time.Sub(a.Status.StartTime.Time) >= time.Duration(*d)*time.Second {
		a.stop(deadlineExceeded)
	}
	switch {
	case a.paused:
	case a.stopAt.IsZero():
		a.sync()
	default:
		a.terminate()
	}
}

func (a *actor) stop(reason string) *actor {
	if a.stopAt.IsZero() {
		a.stopAt, a.reason = a.timeline.now.Time, reason
	}
	return a
}

func (b *box) restarts() bool {
	policy := b.a.Spec.RestartPolicy
	if b.RestartPolicy != nil {
		policy = v1.RestartPolicy(*b.RestartPolicy)
	}
	if b.init && !b.sidecar && b.code == 0 {
		return false
	}
	return policy == v1.RestartPolicyAlways || policy == v1.RestartPolicyOnFailure && b.code != 0
}

func (a *actor) sync() {
	now := a.timeline.now.Time
	if !a.has(func(b *box) bool { return !b.init && (b.alive || b.due || b.restarts()) }) ||
		a.has(func(b *box) bool { return b.init && !b.alive && !b.due && b.code != 0 && !b.restarts() }) {
		a.stop("")
		return
	}
	for _, b := range a.boxes {
		switch {
		case b.alive && !b.askedAt.IsZero():
			b.stop(b.askedAt, *a.Spec.TerminationGracePeriodSeconds)
			return
		case b.alive && b.init && !b.sidecar && !b.Stdin:
			b.exit(0)
		case b.due || !b.alive && b.restarts() && now.Sub(b.endAt) >= min(300, time.Duration(10<<min(b.backOffs, 9)/2*min(b.backOffs, 1)))*time.Second:
			if b.run > 0 {
				b.backOffs++
			}
			b.start()
		}
		if done := b.sidecar && b.started() || !b.sidecar && !b.alive && b.code == 0; b.init && !done && !a.initialized {
			return
		}
	}
}

func (b *box) probe() {
	age := int32(b.a.timeline.now.Time.Sub(b.began) / time.Second)
	for _, kind := range probeActions {
		p := probeOf(b.Container, kind)
		stopping := !b.askedAt.IsZero() || !b.a.stopAt.IsZero()
		if p == nil || age < p.InitialDelaySeconds || age%p.PeriodSeconds != 0 || (kind == StartupProbe) == b.started() || stopping && kind != ReadinessProbe {
			continue
		}
		count := b.counts[kind]
		if b.failing[kind] {
			b.log(kind, "fail")
			b.streak[kind], count.Failed = min(b.streak[kind], 0)-1, count.Failed+1
		} else {
			b.log(kind, "pass")
			b.streak[kind], count.Passed = max(b.streak[kind], 0)+1, count.Passed+1
		}
		b.counts[kind] = count
		switch passed, failed := b.streak[kind] >= p.SuccessThreshold, -b.streak[kind] >= p.FailureThreshold; {
		case b.a.paused:
		case kind == ReadinessProbe && (passed || failed):
			b.flags(true, passed)
		case kind == StartupProbe && passed:
			b.flags(true, b.ReadinessProbe == nil)
		case failed:
			b.askedAt = b.a.timeline.now.Time
			b.a.event("Killing", "Container "+b.Name+" failed liveness probe")
		}
	}
}

func (a *actor) count(counts map[ProbeName]ProbeCount) {
	for _, b := range a.boxes {
		for _, kind := range probeActions {
			if probeOf(b.Container, kind) != nil && !journals(b.Container, kind) {
				counts[ProbeName{a.Name, b.Name, kind}] = b.counts[kind]
			}
		}
	}
}

// stop takes the next step of stopping a container.
func (b *box) stop(since time.Time, grace int64) {
	waited, hook := int64(b.a.timeline.now.Time.Sub(since)/time.Second), hookOf(b.Container, PreStop)
	switch {
	case b.termedAt.IsZero() && hook != nil && hook.Sleep != nil && waited < min(hook.Sleep.Seconds, grace):
	case b.termedAt.IsZero():
		b.log(PreStop, "begin").log(PreStop, "pass").sigterm()
	case waited >= grace:
		b.sigkill()
	}
}

func (a *actor) terminate() {
	grace := *cmp.Or(a.DeletionGracePeriodSeconds, a.Spec.TerminationGracePeriodSeconds)
	late, waiting := a.timeline.now.Time.Sub(a.stopAt) >= time.Duration(grace)*time.Second, false
	for _, b := range slices.Backward(a.boxes) {
		if b.alive && (!b.sidecar || !waiting || late) {
			b.stop(a.stopAt, grace)
		}
		waiting = waiting || b.alive
	}
	if !waiting {
		a.ended = true
		a.write()
	}
}

// meet is what a fault does to the pod.
func (a *actor) meet(effect Effect) {
	if a.ended {
		return
	}
	if effect == ShutsDown {
		a.stop(terminated)
	}
	if effect != RestartsKubelet && effect != CutsPower {
		return
	}
	for _, b := range a.boxes {
		b.backOffs = 0
		clear(b.streak)
		clear(b.counts)
		if effect == CutsPower && b.alive {
			b.die(255, "Unknown")
		}
	}
	if effect != CutsPower {
		return
	}
	if a.Spec.RestartPolicy == v1.RestartPolicyNever || !a.has(func(b *box) bool { return !b.init && (b.due || b.restarts()) }) {
		a.stop("")
		return
	}
	a.newSandbox()
}

func (a *actor) newSandbox() {
	a.sandbox, a.initialized = a.sandbox+1, false
	for _, b := range a.boxes {
		b.due = b.due || b.init || b.restarts()
	}
}

// restartAll is what follows an exit that matches a RestartAllContainers rule.
func (a *actor) restartAll() {
	a.main().exit(42)
	a.initialized = false
	for _, b := range a.boxes {
		if b.due = true; b.alive {
			b.die(137, "RestartingAllContainers")
		}
	}
}

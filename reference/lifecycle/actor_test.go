package lifecycle

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// actor is a pod in a timeline: what really runs of it, and what the API is told.
// A sound kubelet, in kubelet_test.go, looks after it unless it is paused.
type actor struct {
	v1.Pod
	timeline *timeline
	boxes    []*box
	// paused stops the kubelet's syncs, unprobed its probes, and mute its statuses.
	paused, unprobed, mute bool
	// lie changes each status before it is written.
	lie func(*v1.PodStatus)

	stopAt                             time.Time
	reason                             string
	ended, gone, initialized, gateOpen bool
	sandbox                            int
	written                            *v1.Pod
}

// box is one container of an actor.
type box struct {
	*v1.Container
	a             *actor
	init, sidecar bool
	status        v1.ContainerStatus
	run           int
	// due is set if it has yet to run in this sandbox.
	alive, due                      bool
	code                            int32
	began, askedAt, termedAt, endAt time.Time
	backOffs                        int
	failing                         map[Action]bool
	// streak counts passes upwards, and failures downwards.
	streak map[Action]int32
	counts map[Action]ProbeCount
}

// create adds a pod that has yet to start.
func (s *timeline) create(options ...option) *actor {
	n := len(s.actors)
	a := &actor{timeline: s, Pod: v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("pod-", n), UID: types.UID(fmt.Sprint(n)), Generation: 1}, Spec: buildSpec(options)}}
	for i, list := range [][]v1.Container{a.Spec.InitContainers, a.Spec.Containers} {
		for j := range list {
			c := &list[j]
			a.boxes = append(a.boxes, &box{
				Container: c, a: a, init: i == 0, sidecar: i == 0 && c.RestartPolicy != nil, due: true,
				status:  v1.ContainerStatus{Name: c.Name, State: v1.ContainerState{Waiting: &v1.ContainerStateWaiting{Reason: "ContainerCreating"}}},
				failing: map[Action]bool{}, streak: map[Action]int32{}, counts: map[Action]ProbeCount{},
			})
		}
	}
	a.Status = v1.PodStatus{Phase: v1.PodPending, QOSClass: v1.PodQOSBestEffort}
	s.actors = append(s.actors, a)
	a.record()
	a.Status.StartTime = new(s.stamp())
	return a
}

// run adds a pod, and lets it start and grow old.
func (s *timeline) run(options ...option) *actor {
	a := s.create(options...)
	s.wait(15)
	return a
}

func (s *timeline) stamp() metav1.Time { return metav1.NewTime(s.now.Time.Truncate(time.Second)) }

func (a *actor) box(name string) *box {
	return a.boxes[slices.IndexFunc(a.boxes, func(b *box) bool { return b.Name == name })]
}

func (a *actor) main() *box { return a.box(main) }

func (a *actor) pause() *actor {
	a.paused = true
	return a
}

// lies has each status changed from now on, and with nil no longer.
func (a *actor) lies(lie func(*v1.PodStatus)) *actor {
	a.lie = lie
	return a.write()
}

// liesOnce writes one status that is changed.
func (a *actor) liesOnce(lie func(*v1.PodStatus)) *actor { return a.lies(lie).lies(nil) }

// write tells the API how things stand, if that is news.
func (a *actor) write() *actor {
	if a.mute || a.gone || a.timeline.down {
		return a
	}
	a.Status = a.status()
	if a.lie != nil {
		a.lie(&a.Status)
	}
	return a.record()
}

func (a *actor) record() *actor {
	if pod := a.DeepCopy(); a.gone || !reflect.DeepEqual(pod, a.written) {
		a.written = pod
		a.timeline.add(PodVersion{Meta: &pod.ObjectMeta, Spec: &pod.Spec, Status: pod.Status, Gone: a.gone})
	}
	return a
}

func (a *actor) event(reason, message string) *actor {
	a.timeline.add(Event{Pod: a.Name, Reason: reason, Message: message})
	return a
}

// delete is a client's deletion.
func (a *actor) delete(grace int64) *actor {
	a.timeline.add(DeleteRequest{Pod: a.Name})
	return a.markDeleted(grace)
}

func (a *actor) markDeleted(grace int64) *actor {
	a.DeletionTimestamp, a.DeletionGracePeriodSeconds, a.gone = new(a.timeline.stamp()), &grace, grace == 0
	a.stop("")
	return a.record()
}

// change is a client's change to the spec.
func (a *actor) change(change func(*v1.PodSpec)) *actor {
	change(&a.Spec)
	a.Generation++
	return a.record()
}

const noPlugin = "no healthy devices present"

// reject has the kubelet refuse the pod, whose containers get no grace.
func (a *actor) reject(reason string, message ...string) *actor {
	a.Status = v1.PodStatus{Phase: v1.PodFailed, Reason: reason, Message: strings.Join(message, " "), QOSClass: a.Status.QOSClass, StartTime: a.Status.StartTime, ObservedGeneration: a.Generation}
	a.ended, a.mute = true, true
	a.record()
	for _, b := range a.boxes {
		b.alive = false
	}
	return a
}

func (b *box) id() string { return fmt.Sprintf("%s-%s-%d", b.a.Name, b.Name, b.run) }

func (b *box) log(action Action, detail string) *box {
	if s := b.a.timeline; b.WorkingDir == journaling && (action == Term || action == Exit || action == Volume || journals(b.Container, action)) {
		s.add(Line{Pod: b.a.Name, Container: b.Name, Run: b.run, Uptime: s.now.Time.Sub(boot), Action: action, Detail: detail})
	}
	return b
}

// begin starts the container, and tells nobody but the journal.
func (b *box) begin() *box {
	b.run, b.alive, b.due, b.began, b.askedAt, b.termedAt = b.run+1, true, false, b.a.timeline.now.Time, time.Time{}, time.Time{}
	clear(b.streak)
	b.a.initialized = b.a.initialized || !b.init
	return b.log(Start, "")
}

// show puts the present run in the status.
func (b *box) show() *box {
	if t := b.status.State; t.Terminated != nil {
		b.status.LastTerminationState = t
		b.status.RestartCount++
	}
	b.status.ContainerID, b.status.State = "containerd://"+b.id(), v1.ContainerState{Running: &v1.ContainerStateRunning{StartedAt: metav1.NewTime(b.began.Truncate(time.Second))}}
	started := b.StartupProbe == nil
	return b.flags(started, started && b.ReadinessProbe == nil && (b.sidecar || !b.init))
}

func (b *box) start() *box {
	return b.begin().log(PostStart, "begin").log(PostStart, "pass").show()
}

func (b *box) flags(started, ready bool) *box {
	b.status.Started, b.status.Ready = &started, ready
	b.a.write()
	return b
}

func (b *box) exit(code int32) *box {
	return b.log(Exit, fmt.Sprint(code)).die(code, map[bool]string{true: "Completed", false: "Error"}[code == 0])
}

func (b *box) die(code int32, reason string) *box {
	b.alive, b.code, b.endAt = false, code, b.a.timeline.now.Time
	b.status.State = v1.ContainerState{Terminated: &v1.ContainerStateTerminated{
		ExitCode: code, Reason: reason, ContainerID: b.status.ContainerID, StartedAt: metav1.NewTime(b.began.Truncate(time.Second)), FinishedAt: b.a.timeline.stamp(),
	}}
	return b.flags(false, b.init && !b.sidecar && code == 0)
}

func (b *box) sigkill() *box { return b.die(137, "Error") }

// sigterm ends the container, unless it lingers.
func (b *box) sigterm() *box {
	b.termedAt = b.a.timeline.now.Time
	if b.log(Term, ""); b.TTY {
		return b
	}
	return b.exit(143)
}

func (b *box) fails(kind Action) *box {
	b.failing[kind] = true
	return b
}

func (b *box) started() bool { return b.status.Started != nil && *b.status.Started }

func setCondition(s *v1.PodStatus, kind v1.PodConditionType, on bool) *v1.PodCondition {
	if indexOf(s, kind) < 0 {
		s.Conditions = append(s.Conditions, v1.PodCondition{Type: kind, ObservedGeneration: s.ObservedGeneration, LastTransitionTime: metav1.Unix(1, 0)})
	}
	c := &s.Conditions[indexOf(s, kind)]
	c.Status = map[bool]v1.ConditionStatus{true: v1.ConditionTrue, false: v1.ConditionFalse}[on]
	return c
}

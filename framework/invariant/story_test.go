package invariant

import (
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
)

const (
	worker = "worker"
	main   = workload.Main
)

// story tells a history to a checker. Each record takes 10 ms.
type story struct {
	checker *Checker
	now     history.Moment
}

func newStory() *story {
	s := &story{checker: NewChecker(), now: history.Moment{Time: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}}
	s.add(history.Record{Header: &history.Header{}})
	s.add(history.Record{Kubelet: &history.Kubelet{Node: worker, Component: history.Component{Version: "v1.37.2"}}})
	return s
}

func (s *story) add(r history.Record) {
	s.now = history.Moment{Seq: s.now.Seq + 1, Time: s.now.Time.Add(10 * time.Millisecond)}
	r.Moment = s.now
	s.checker.Observe(r)
}

func (s *story) wait(d time.Duration) { s.now.Time = s.now.Time.Add(d) }
func (s *story) mark()                { s.add(history.Record{Mark: &history.Mark{Name: "mark"}}) }
func (s *story) end()                 { s.add(history.Record{End: &history.End{}}) }

// settle lets everything that could be on its way arrive.
func (s *story) settle() {
	s.wait(2 * time.Minute)
	s.mark()
}

func (s *story) fault(name string, meanwhile ...func()) {
	s.add(history.Record{Fault: &history.FaultStep{Name: name, Node: worker}})
	for _, do := range meanwhile {
		do()
	}
	s.add(history.Record{Fault: &history.FaultStep{Name: name, Node: worker, Ended: true}})
}

// findings returns each finding as the invariant's name and the symptom.
func (s *story) findings() (found []string) {
	for _, o := range s.checker.Outcomes() {
		for _, f := range o.Findings {
			found = append(found, o.ID[len("invariant."):]+" "+f.Symptom)
		}
	}
	return found
}

func (s *story) outcome(id string) Outcome {
	outcomes := s.checker.Outcomes()
	return outcomes[slices.IndexFunc(outcomes, func(o Outcome) bool { return o.ID == id })]
}

// actor is a pod in a story. Its methods change it as a kubelet would, and only
// write puts the change in the history.
type actor struct {
	*v1.Pod
	story *story
	ids   int
}

func (s *story) create(described *workload.Pod) *actor {
	a := &actor{Pod: described.On(worker).Build("test", "busybox"), story: s}
	a.UID, a.Generation = types.UID(fmt.Sprint(s.now.Seq)), 1
	a.Status = v1.PodStatus{Phase: v1.PodPending, QOSClass: v1.PodQOSBestEffort, ObservedGeneration: 1, StartTime: &metav1.Time{Time: s.now.Time}}
	waiting := func(containers []v1.Container) (statuses []v1.ContainerStatus) {
		for _, c := range containers {
			statuses = append(statuses, v1.ContainerStatus{Name: c.Name, State: v1.ContainerState{Waiting: &v1.ContainerStateWaiting{}}})
		}
		return statuses
	}
	a.Status.InitContainerStatuses, a.Status.ContainerStatuses = waiting(a.Spec.InitContainers), waiting(a.Spec.Containers)
	return a.write()
}

// running creates a pod, and has both witnesses say that Main runs.
func (s *story) running(described *workload.Pod) *actor {
	return s.create(described).log(main, history.Start).run(main).write()
}

func (a *actor) write() *actor { return a.record(false) }

func (a *actor) record(deleted bool) *actor {
	pod := a.DeepCopy()
	a.story.add(history.Record{Pod: &history.PodVersion{Deleted: deleted, Metadata: pod.ObjectMeta, Spec: &pod.Spec, Status: pod.Status}})
	return a
}

func (a *actor) log(container string, deed history.Deed, detail ...string) *actor {
	entry := &history.Entry{Node: worker, Pod: a.Name, Container: container, Deed: deed}
	if len(detail) > 0 {
		entry.Detail = detail[0]
	}
	a.story.add(history.Record{Journal: entry})
	return a
}

func (a *actor) event(reason, message string) *actor {
	a.story.add(history.Record{Event: &history.Event{Kind: "Pod", Name: a.Name, Reason: reason, Message: message}})
	return a
}

func (a *actor) status(container string) *v1.ContainerStatus {
	for _, list := range [][]v1.ContainerStatus{a.Status.InitContainerStatuses, a.Status.ContainerStatuses} {
		if i := slices.IndexFunc(list, func(c v1.ContainerStatus) bool { return c.Name == container }); i >= 0 {
			return &list[i]
		}
	}
	panic("no container " + container)
}

// run gives a container a new ID, running, and neither started nor ready.
func (a *actor) run(container string) *actor {
	c := a.status(container)
	if c.ContainerID != "" {
		c.RestartCount++
	}
	a.ids++
	c.ContainerID, c.State = fmt.Sprint("id-", a.ids), v1.ContainerState{Running: &v1.ContainerStateRunning{}}
	if container == main && a.Status.Phase == v1.PodPending {
		a.Status.Phase = v1.PodRunning
	}
	return a.flags(container, false, false)
}

func (a *actor) flags(container string, started, ready bool) *actor {
	c := a.status(container)
	c.Started, c.Ready = &started, ready
	return a
}

func (a *actor) exited(container string, code int32, reason string) *actor {
	a.status(container).State = v1.ContainerState{Terminated: &v1.ContainerStateTerminated{ExitCode: code, Reason: reason}}
	return a.flags(container, false, false)
}

func (a *actor) phase(phase v1.PodPhase, reason string) *actor {
	a.Status.Phase, a.Status.Reason = phase, reason
	return a
}

func (a *actor) condition(kind v1.PodConditionType, reason string, generation int64) *actor {
	a.Status.Conditions = append(slices.DeleteFunc(a.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == kind }),
		v1.PodCondition{Type: kind, Status: v1.ConditionTrue, Reason: reason, ObservedGeneration: generation})
	return a
}

func (a *actor) with(change func(*v1.Pod)) *actor {
	change(a.Pod)
	return a
}

func (a *actor) at(generation, observed int64) *actor {
	a.Generation, a.Status.ObservedGeneration = generation, observed
	return a
}

// succeed has both witnesses say that Main exited 0 and the pod ended.
func (a *actor) succeed() *actor {
	return a.log(main, history.Exit, "0").exited(main, 0, "Completed").phase(v1.PodSucceeded, "").write()
}

// stopped has the journal say that a container got SIGTERM and left.
func (a *actor) stopped(container string) *actor {
	return a.log(container, history.Term).log(container, history.Exit, "143")
}

func web(options ...workload.Option) *workload.Pod { return workload.New("web", options...) }

func static(p *workload.Pod) *workload.Pod {
	return p.With(func(p *v1.Pod) { p.Annotations = map[string]string{v1.MirrorPodAnnotationKey: "hash"} })
}

func probed(kind history.Deed) workload.Option { return workload.Probe(kind, workload.Pass) }

// mute makes a container one that keeps no journal.
func mute(c *v1.Container) { c.Env = nil }

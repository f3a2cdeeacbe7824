package lifecycle

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const worker = "worker"

// record is one line of a timeline.
type record struct {
	at Moment
	Observation
}

// timeline is a history being made up. Each record takes a millisecond.
type timeline struct {
	records []record
	now     Moment
	node    NodeStatus
	actors  []*actor
	// down is set while no kubelet runs, and uncounted if its probe counters are not read.
	down, uncounted bool
}

var boot = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func newTimeline() *timeline {
	s := &timeline{now: Moment{Time: boot.Add(time.Hour)}, node: NodeStatus{
		Name: worker, Ready: true, Labels: map[string]string{"pool": "a"},
		Allocatable: v1.ResourceList{v1.ResourceCPU: resource.MustParse("2"), v1.ResourcePods: resource.MustParse("110")},
	}}
	s.kubelet()
	s.add(s.node)
	return s
}

func (s *timeline) add(o Observation) {
	s.now = Moment{s.now.Seq + 1, s.now.Time.Add(time.Millisecond)}
	s.records = append(s.records, record{s.now, o})
}

func (s *timeline) kubelet(gates ...string) {
	on := map[string]bool{}
	for _, gate := range gates {
		on[gate] = true
	}
	s.add(Kubelet{Node: worker, Version: "v1.37.2", Gates: on})
}

func (s *timeline) editNode(change func(*NodeStatus)) {
	change(&s.node)
	s.add(s.node)
}

// wait lets the kubelet work, once a second.
func (s *timeline) wait(seconds int) {
	for range seconds {
		s.now.Time = s.now.Time.Add(time.Second)
		if s.down {
			continue
		}
		counts := map[ProbeName]ProbeCount{}
		for _, a := range s.actors {
			a.tick()
			a.count(counts)
		}
		if len(counts) > 0 && !s.uncounted {
			s.add(ProbeCounts{Node: worker, Asked: s.now, Counts: counts})
		}
	}
}

// barrier runs a sentinel.
func (s *timeline) barrier() {
	created := s.now
	s.wait(2)
	s.add(Sentinel{Node: worker, Created: created})
	s.add(Barrier{})
}

func (s *timeline) readRuntime(extra ...RuntimeContainer) {
	r := Runtime{Node: worker, Asked: s.now, Containers: extra}
	for _, a := range s.actors {
		for _, b := range a.boxes {
			if b.run > 0 {
				r.Containers = append(r.Containers, RuntimeContainer{Pod: a.Name, Container: b.Name, ID: b.id(), Running: b.alive, Exited: !b.alive, ExitCode: b.code})
			}
		}
	}
	s.add(r)
}

// fault does to the pods what a sound kubelet and runtime would.
func (s *timeline) fault(effect Effect, meanwhile ...func()) {
	s.add(Fault{Node: worker, Effect: effect})
	s.down = effect == RestartsKubelet || effect == RestartsRuntime || effect == CutsPower
	for _, a := range s.actors {
		a.meet(effect)
	}
	s.wait(1)
	for _, do := range meanwhile {
		do()
	}
	s.down = false
	s.add(Fault{Node: worker, Effect: effect, Ended: true})
}

// end lets all that is due come, and ends the history.
func (s *timeline) end() {
	s.wait(50)
	s.readRuntime()
	s.wait(30)
	s.barrier()
	s.readRuntime()
	s.add(End{})
}

const journaling = "journaling"

func replay(records []record) *Model {
	m := New(Sources{DeleteRequests: true, Journaled: func(c *v1.Container) (actions []Action) {
		for _, action := range []Action{Start, StartupProbe, ReadinessProbe, LivenessProbe, PostStart, PreStop} {
			if journals(c, action) {
				actions = append(actions, action)
			}
		}
		return actions
	}})
	for _, r := range records {
		m.Observe(r.at, r.Observation)
	}
	return m
}

func journals(c *v1.Container, action Action) bool {
	if hook := hookOf(c, action); action == PostStart || action == PreStop {
		return c.WorkingDir == journaling && hook != nil && hook.Exec != nil && hook.Exec.Command == nil
	}
	probe := probeOf(c, action)
	return c.WorkingDir == journaling && (probe == nil && action != StartupProbe && action != ReadinessProbe && action != LivenessProbe || probe != nil && probe.Exec != nil)
}

// findings returns each as its rule and its symptom, in order.
func findings(m *Model) (found []string) {
	for _, o := range m.Outcomes() {
		for _, f := range o.Findings {
			found = append(found, string(o.Rule)+" "+f.Symptom)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// gone runs a pod and deletes it.
func (s *timeline) gone() *timeline {
	s.run().delete(30)
	s.wait(5)
	return s
}

// search waits, and then finds something of the first pod on its node, or nothing.
func (s *timeline) search(after time.Duration, left string) *timeline {
	s.wait(int(after.Seconds()))
	s.add(Traces{Asked: s.now, Left: map[string]string{s.actors[0].Name: left}})
	return s
}

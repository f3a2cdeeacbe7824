package history

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// Pod is one pod, as the API and the journal of its containers show it.
type Pod struct {
	Name    string
	States  States
	Journal Journal
}

// State is one version of a pod in the API.
type State struct {
	*v1.Pod
	At Moment
	// Deleted is set on the last version of a pod that is gone from the API.
	Deleted bool
}

// States are versions of a pod, oldest first.
type States []State

// Pod returns the pod of that name. One that never appeared has no states.
func (h *History) Pod(name string) *Pod {
	if pod := h.byName[name]; pod != nil {
		return pod
	}
	return &Pod{Name: name}
}

// PodsAt returns the state of every pod that was in the API at a moment.
func (h *History) PodsAt(at Moment) States {
	var states States
	for _, pod := range h.Pods {
		if s, ok := pod.States.At(at); ok && !s.Deleted {
			states = append(states, s)
		}
	}
	return states
}

func (h *History) ensurePod(name string) *Pod {
	if h.byName[name] == nil {
		if h.byName == nil {
			h.byName = map[string]*Pod{}
		}
		h.byName[name] = &Pod{Name: name}
		h.Pods = append(h.Pods, h.byName[name])
	}
	return h.byName[name]
}

func (h *History) addPod(at Moment, version *PodVersion) {
	pod := h.ensurePod(version.Metadata.Name)
	spec := version.Spec
	if spec == nil {
		spec = &pod.States[len(pod.States)-1].Spec
	}
	object := &v1.Pod{ObjectMeta: version.Metadata, Spec: *spec, Status: version.Status}
	pod.States = append(pod.States, State{Pod: object, At: at, Deleted: version.Deleted})
}

// Last returns the latest state.
func (ss States) Last() (State, bool) {
	return last(ss, func(State) bool { return true })
}

// At returns the state that stood at a moment.
func (ss States) At(at Moment) (State, bool) {
	return last(ss, func(s State) bool { return !at.Before(s.At) })
}

// After returns the states recorded after a moment.
func (ss States) After(at Moment) States {
	return ss.Where(func(s State) bool { return at.Before(s.At) })
}

// From returns the state that stood at a moment, and all later ones.
func (ss States) From(at Moment) States {
	standing, _ := ss.At(at)
	return ss.Where(func(s State) bool { return !s.At.Before(standing.At) })
}

// Where returns the states that match.
func (ss States) Where(match func(State) bool) States {
	return filter(ss, match)
}

// First returns the oldest state that matches.
func (ss States) First(match func(State) bool) (State, bool) {
	if i := slices.IndexFunc(ss, match); i >= 0 {
		return ss[i], true
	}
	return State{}, false
}

// Objects returns the pods themselves, as the reference takes them.
func (ss States) Objects() []*v1.Pod {
	pods := make([]*v1.Pod, len(ss))
	for i, s := range ss {
		pods[i] = s.Pod
	}
	return pods
}

// Witness names the state as evidence.
func (s State) Witness() (pod string, at Moment) {
	if s.Pod == nil {
		return "", s.At
	}
	return s.Name, s.At
}

// Condition returns the condition of that type, or an empty one.
func (s State) Condition(kind v1.PodConditionType) v1.PodCondition {
	found, _ := last(s.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == kind })
	return found
}

// Ready reports whether the pod's Ready condition is true.
func (s State) Ready() bool {
	return s.Condition(v1.PodReady).Status == v1.ConditionTrue
}

// Terminal reports whether the pod has Succeeded or Failed.
func (s State) Terminal() bool {
	return s.Status.Phase == v1.PodSucceeded || s.Status.Phase == v1.PodFailed
}

// Outcome puts in a word how the pod stands: gone, terminating, Ready, or else its phase.
func (s State) Outcome() string {
	switch {
	case s.Deleted:
		return "gone"
	case s.DeletionTimestamp != nil:
		return "terminating"
	case s.Ready():
		return "Ready"
	}
	return string(s.Status.Phase)
}

// Containers returns the statuses of the init containers, then the others.
func (s State) Containers() []v1.ContainerStatus {
	return slices.Concat(s.Status.InitContainerStatuses, s.Status.ContainerStatuses)
}

// Container returns the status of a container of any kind, or an empty one.
func (s State) Container(name string) v1.ContainerStatus {
	found, _ := last(s.Containers(), func(c v1.ContainerStatus) bool { return c.Name == name })
	return found
}

// Mirror reports whether the pod is the API's copy of a static pod.
func (s State) Mirror() bool {
	_, ok := s.Annotations[v1.MirrorPodAnnotationKey]
	return ok
}

package application

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// Pods returns the user's pods. Pods that had one name after each other are apart, and have no journal.
func Pods(h *history.History) (pods []*history.Pod) {
	for _, named := range h.Pods {
		if strings.HasPrefix(named.Name, protocol.OwnPrefix) || len(named.States) == 0 {
			continue
		}
		if last, _ := named.States.Last(); last.UID == named.States[0].UID {
			pods = append(pods, named)
			continue
		}
		for i, s := range named.States {
			if i == 0 || s.UID != named.States[i-1].UID {
				pods = append(pods, &history.Pod{Name: named.Name})
			}
			pod := pods[len(pods)-1]
			pod.States = append(pod.States, s)
		}
	}
	return pods
}

// WorkloadOf returns the kind and name of the object in the user's files that a pod comes from.
func WorkloadOf(h *history.History, s history.State) string {
	if s.Mirror() {
		return "Pod " + strings.TrimSuffix(s.Name, "-"+s.Spec.NodeName)
	}
	owner := metav1.GetControllerOf(s)
	if owner == nil {
		return "Pod " + s.Name
	}
	for _, o := range h.Owners {
		if o.ReplicaSet != nil && o.ReplicaSet.UID == owner.UID {
			owner = cmp.Or(metav1.GetControllerOf(o.ReplicaSet), owner)
		} else if o.Job != nil && o.Job.UID == owner.UID {
			owner = cmp.Or(metav1.GetControllerOf(o.Job), owner)
		}
	}
	return owner.Kind + " " + owner.Name
}

// Standing is the pods of a workload at one moment, by name.
type Standing struct {
	At   history.Moment
	Pods history.States
}

// Course is a workload after each change to one of its pods.
type Course []Standing

// Courses returns that of each workload which had a pod.
func Courses(h *history.History) map[string]Course {
	states := map[string]history.States{}
	for _, pod := range Pods(h) {
		name := WorkloadOf(h, pod.States[0])
		states[name] = append(states[name], pod.States...)
	}
	courses := map[string]Course{}
	for name, all := range states {
		courses[name] = CourseOf(all)
	}
	return courses
}

// CourseOf returns the course of some pods. One that has done its work stays in it after it is deleted.
func CourseOf(states history.States) (c Course) {
	pods := map[types.UID]history.State{}
	for _, s := range slices.SortedFunc(slices.Values(states), func(a, b history.State) int { return a.At.Seq - b.At.Seq }) {
		if earlier := pods[s.UID]; earlier.Pod != nil && done(earlier) && s.DeletionTimestamp != nil {
			continue
		}
		if pods[s.UID] = s; s.Deleted {
			delete(pods, s.UID)
		}
		c = append(c, Standing{s.At, slices.SortedFunc(maps.Values(pods), func(a, b history.State) int { return strings.Compare(a.Name, b.Name) })})
	}
	return c
}

// At returns how it stood at a moment.
func (c Course) At(at history.Moment) Standing {
	if i, _ := slices.BinarySearchFunc(c, at.Seq+1, func(s Standing, seq int) int { return s.At.Seq - seq }); i > 0 {
		return c[i-1]
	}
	return Standing{}
}

func ready(s history.State) bool { return s.Ready() && s.DeletionTimestamp == nil && !s.Terminal() }

// done reports whether a pod that is meant to end has ended well. A shutdown also leaves others Succeeded.
func done(s history.State) bool {
	return s.Status.Phase == v1.PodSucceeded && s.Spec.RestartPolicy != v1.RestartPolicyAlways && s.DeletionTimestamp == nil
}

// up counts the pods that are Ready or done.
func (s Standing) up() int { return len(s.Pods.Where(ready)) + len(s.Pods.Where(done)) }

// running names each container of the Ready pods. The API may show a restart with no moment of unreadiness.
func (s Standing) running() (ids []string) {
	for _, pod := range s.Pods.Where(ready) {
		for _, k := range pod.Containers() {
			ids = append(ids, k.ContainerID)
		}
	}
	return ids
}

// trouble says why a workload is not up, by the first of its pods that is not.
func (s Standing) trouble(h *history.History, workload string) (why string, pod history.State) {
	pod, found := s.Pods.First(func(s history.State) bool { return !ready(s) && !done(s) })
	if found {
		return "pod " + pod.Name + " is " + describe(pod) + lastWarning(h, func(e history.Event) bool { return e.Kind == "Pod" && e.Name == pod.Name }), pod
	}
	_, name, _ := strings.Cut(workload, " ")
	return fmt.Sprintf("it has %d pods", len(s.Pods)) + lastWarning(h, func(e history.Event) bool { return e.Kind != "Pod" && strings.HasPrefix(e.Name, name) }), pod
}

func lastWarning(h *history.History, about func(history.Event) bool) string {
	for _, e := range slices.Backward(h.Events) {
		if about(e) && (strings.HasPrefix(e.Reason, "Failed") || e.Reason == "Unhealthy") {
			return fmt.Sprintf("; the last warning was %.300q", e.Message)
		}
	}
	return ""
}

// lacksRoom reports whether all that keeps a workload from being up is a pod that the one node cannot take.
func (s Standing) lacksRoom() bool {
	others := s.Pods.Where(func(pod history.State) bool { return !ready(pod) && !done(pod) })
	return len(others) > 0 && !slices.ContainsFunc(others, func(pod history.State) bool { return pod.Spec.NodeName != "" })
}

package application

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/history"
)

// maxChanges is how many changes are told of a pod between two faults.
const maxChanges = 8

// Fault is one that met the user's pods.
type Fault struct {
	history.Fault
	// Label is its name, and from the second time a number.
	Label string
}

// Faults leaves out those that prepared the node, and crash points, which only hold a call for another.
func Faults(h *history.History) (all []Fault) {
	pods, times := Pods(h), map[string]int{}
	for _, f := range h.Faults {
		if len(pods) == 0 || f.Begin.Before(pods[0].States[0].At) || f.Name == fault.CrashPoints.Name {
			continue
		}
		times[f.Name]++
		all = append(all, Fault{f, strings.TrimSuffix(fmt.Sprintf("%s #%d", f.Name, times[f.Name]), " #1")})
	}
	return all
}

// PodTimeline is what happened to one pod of a trial.
type PodTimeline struct {
	Pod string `json:"pod"`
	// Workload is the kind and name of what made it.
	Workload string `json:"workload"`
	Spans    []Span `json:"spans"`
}

// Span is what happened to a pod from one fault to the next.
type Span struct {
	// Fault is "at first" for the time before any.
	Fault string `json:"fault"`
	// Changes have their seconds from the fault's beginning, or from the pod's creation.
	Changes string `json:"changes"`
}

// Timeline tells what happened to each pod: how it stood as each fault came, and what followed.
func Timeline(h *history.History) (all []PodTimeline) {
	faults := Faults(h)
	for _, pod := range Pods(h) {
		t := PodTimeline{Pod: pod.Name, Workload: WorkloadOf(h, pod.States[0])}
		for i := range len(faults) + 1 {
			label, span, from := "at first", pod.States, pod.States[0].At
			if i > 0 {
				label, from = faults[i-1].Label, faults[i-1].Begin
				span = span.From(from)
			}
			if i < len(faults) {
				span = span.Where(func(s history.State) bool { return s.At.Before(faults[i].Begin) })
			}
			if last, there := span.Last(); there {
				if t.Spans = append(t.Spans, Span{label, tell(span, from, i == 0)}); last.Deleted {
					break
				}
			}
		}
		all = append(all, t)
	}
	return all
}

// tell gives only the outcome of a pod's start, and every change from a fault.
func tell(states history.States, from history.Moment, start bool) string {
	var words []string
	for _, s := range slices.CompactFunc(slices.Clone(states), func(a, b history.State) bool { return describe(a) == describe(b) }) {
		if s.At.Before(from) {
			words = append(words, describe(s))
		} else {
			words = append(words, fmt.Sprintf("+%.1fs %s", s.At.Time.Sub(from.Time).Seconds(), describe(s)))
		}
	}
	switch {
	case start:
		return words[len(words)-1]
	case len(words) == 1 && states[0].At.Before(from):
		return "stayed " + words[0]
	case len(words) > maxChanges:
		words = slices.Concat(words[:maxChanges/2], []string{"..."}, words[len(words)-maxChanges/2:])
	}
	return strings.Join(words, " → ")
}

func describe(s history.State) string {
	words, restarts := string(s.Status.Phase), int32(0)
	switch {
	case s.Deleted:
		return "gone"
	case s.Spec.NodeName == "":
		return "unscheduled"
	case s.Ready():
		words = "Ready"
	case s.Status.Reason != "":
		words += " (" + s.Status.Reason + ")"
	case s.Status.Phase == v1.PodRunning:
		words = "unready"
	}
	if i := slices.IndexFunc(s.Containers(), func(k v1.ContainerStatus) bool { return trouble(k) != "" }); i >= 0 && s.Status.Reason == "" {
		words += " (" + s.Containers()[i].Name + " " + trouble(s.Containers()[i]) + ")"
	}
	if s.DeletionTimestamp != nil {
		words += ", terminating"
	}
	for _, k := range s.Containers() {
		restarts += k.RestartCount
	}
	if restarts > 0 {
		words += fmt.Sprintf(" [restarts: %d]", restarts)
	}
	return words
}

// trouble says why a container does not run, if that is not in the ordinary course of things.
func trouble(k v1.ContainerStatus) string {
	switch t, w, last := k.State.Terminated, k.State.Waiting, k.LastTerminationState; {
	case t != nil && t.ExitCode != 0:
		return history.Describe(k.State)
	case w == nil || w.Reason == "ContainerCreating" || w.Reason == "PodInitializing":
		return ""
	case last.Terminated != nil:
		return history.Describe(last)
	}
	return history.Describe(k.State)
}

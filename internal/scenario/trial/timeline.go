package trial

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
)

// maxChanges is how many changes are told of a pod between two faults.
const maxChanges = 8

// Timeline tells what happened to each pod: how it stood as each fault came, and what followed.
func Timeline(h *history.History) string {
	var out strings.Builder
	faults := slices.DeleteFunc(slices.Clone(h.Faults), func(f history.Fault) bool {
		return f.Name == fault.KubeletSettings.Name || f.Name == fault.ScratchDisks.Name || f.Name == fault.CrashPoints.Name
	})
	for _, pod := range Pods(h) {
		out.WriteString(report.Line("pod %s", pod.Name))
		for i := range len(faults) + 1 {
			label, span := "at first", pod.States
			if i > 0 {
				label, span = faults[i-1].Name, span.From(faults[i-1].Begin)
			}
			if i < len(faults) {
				span = span.Where(func(s history.State) bool { return s.At.Before(faults[i].Begin) })
			}
			if last, there := span.Last(); there {
				out.WriteString(report.Line("  %-16s %s", label, tell(span, i == 0)))
				if last.Deleted {
					break
				}
			}
		}
	}
	return out.String()
}

// tell gives only the outcome of a pod's start, and every change from a fault.
func tell(states history.States, start bool) string {
	var words []string
	for _, s := range states {
		words = append(words, describe(s))
	}
	switch words = slices.Compact(words); {
	case start:
		return words[len(words)-1]
	case len(words) == 1:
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

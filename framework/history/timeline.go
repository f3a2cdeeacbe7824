package history

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/reference/lifecycle"
)

// Line is one thing that happened, in words.
type Line struct {
	At Moment
	// Source is "fault", "status", "journal", "driver" or "runtime".
	Source string
	Text   string
}

// Timeline lists what happened to one pod: the faults, each change of its
// status, its journal, with a probe's repeats left out, and the calls to its drivers and its runtime.
func (h *History) Timeline(name string) []Line {
	var lines []Line
	for _, f := range h.Faults {
		lines = append(lines, Line{f.Begin, "fault", f.Name + " begins"})
		if f.Ended {
			lines = append(lines, Line{f.End, "fault", f.Name + " ends"})
		}
	}
	pod := h.Pod(name)
	var before []field
	for _, s := range pod.States {
		now := s.fields()
		if text := diff(before, now); text != "" {
			lines = append(lines, Line{s.At, "status", text})
		}
		before = now
	}
	lastDetail := map[string]string{}
	for _, e := range pod.Journal {
		what := fmt.Sprintf("%s (run %d): %s", e.Container, e.Run, e.Deed)
		if detail, repeat := lastDetail[what]; !repeat || detail != e.Detail {
			lines = append(lines, Line{e.At, "journal", strings.TrimSpace(what + " " + e.Detail)})
		}
		lastDetail[what] = e.Detail
	}
	for _, c := range h.Calls {
		if s, known := pod.States.Last(); known && c.concerns(s) {
			lines = append(lines, Line{c.At, c.source(), c.String()})
		}
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return a.At.Seq - b.At.Seq })
	return lines
}

type field struct{ name, value string }

// fields lists what a reader cares about in a state.
func (s State) fields() []field {
	fields := []field{{"phase", string(s.Status.Phase)}, {"reason", s.Status.Reason}, {"podIP", s.Status.PodIP}, {"qosClass", string(s.Status.QOSClass)}}
	if s.Status.StartTime != nil {
		fields = append(fields, field{"startTime", s.Status.StartTime.UTC().Format(time.TimeOnly)})
	}
	switch {
	case s.Deleted:
		fields = append(fields, field{"deletion", "done"})
	case s.DeletionTimestamp != nil:
		fields = append(fields, field{"deletion", "requested"})
	}
	fields = append(fields,
		field{"generation", strconv.FormatInt(s.Generation, 10)},
		field{"observedGeneration", strconv.FormatInt(s.Status.ObservedGeneration, 10)})
	for _, c := range s.Status.Conditions {
		value := string(c.Status)
		if c.Type == v1.DisruptionTarget || c.Type == v1.PodResizePending {
			value += " " + c.Reason
		}
		fields = append(fields, field{string(c.Type), value})
	}
	for _, c := range s.Containers() {
		fields = append(fields,
			field{c.Name, Describe(c.State)},
			field{c.Name + " restarts", strconv.Itoa(int(c.RestartCount))},
			field{c.Name + " started", strconv.FormatBool(c.Started != nil && *c.Started)})
		// With one container, the pod's conditions say the same.
		if len(s.Containers()) > 1 {
			fields = append(fields, field{c.Name + " ready", strconv.FormatBool(c.Ready)})
		}
	}
	return fields
}

// Describe puts a container's state in a few words.
func Describe(state v1.ContainerState) string { return lifecycle.Describe(state) }

func diff(before, now []field) string {
	var changes []string
	for _, f := range now {
		old, _ := last(before, func(b field) bool { return b.name == f.name })
		switch {
		case old.value == f.value:
		case old.value == "" && (f.value == "0" || f.value == "false" || slices.Contains([]string{"podIP", "qosClass", "startTime"}, f.name)): // These are news only when they change.
		case old.value == "":
			changes = append(changes, f.name+": "+f.value)
		default:
			changes = append(changes, fmt.Sprintf("%s: %s → %s", f.name, old.value, f.value))
		}
	}
	return strings.Join(changes, ", ")
}

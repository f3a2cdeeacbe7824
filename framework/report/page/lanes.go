package page

import (
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/reference/lifecycle"
)

// lane is one row of a timeline: a pod's phase, or what the API or the journal says of a container.
type lane struct {
	Container string `json:"container,omitempty"`
	// Role is "init" or "sidecar", or empty for a regular container.
	Role    string `json:"role,omitempty"`
	Witness string `json:"witness,omitempty"`
	Spans   []span `json:"spans,omitempty"`
}

// span is a stretch of a lane in one state.
type span struct {
	From  int64  `json:"from"`
	To    int64  `json:"to"`
	Look  look   `json:"look"`
	Label string `json:"label"`
}

// look is a class of timeline.css.
type look string

const (
	lookWaiting   look = "waiting"
	lookUnready   look = "unready"
	lookReady     look = "ready"
	lookSucceeded look = "succeeded"
	lookFailed    look = "failed"
	lookRan       look = "ran"
)

type container struct{ name, role string }

// containers lists all that a pod's spec, status or journal ever named.
func containers(pod *history.Pod) []container {
	var all []container
	seen := map[string]bool{}
	add := func(name, role string) {
		if !seen[name] {
			all, seen[name] = append(all, container{name, role}), true
		}
	}
	for _, s := range pod.States {
		for _, c := range s.Spec.InitContainers {
			if c.RestartPolicy != nil && *c.RestartPolicy == v1.ContainerRestartPolicyAlways {
				add(c.Name, "sidecar")
			}
			add(c.Name, "init")
		}
		for _, c := range s.Spec.Containers {
			add(c.Name, "")
		}
		for _, c := range s.Containers() {
			add(c.Name, "")
		}
	}
	for _, e := range pod.Journal {
		add(e.Container, "")
	}
	return all
}

func (b timelineBuilder) phaseLane(pod *history.Pod) lane {
	return lane{Witness: "API", Spans: b.spans(pod, func(s history.State) (look, string) {
		look, label := lookWaiting, string(s.Status.Phase)
		switch {
		case s.Status.Phase == v1.PodSucceeded:
			look = lookSucceeded
		case s.Status.Phase == v1.PodFailed:
			look = lookFailed
		case s.Ready():
			look, label = lookReady, label+", Ready"
		case s.Status.Phase == v1.PodRunning:
			look, label = lookUnready, label+", not Ready"
		}
		if s.Status.Reason != "" {
			label += " (" + s.Status.Reason + ")"
		}
		if s.DeletionTimestamp != nil {
			label += ", terminating"
		}
		return look, label
	})}
}

func (b timelineBuilder) statusLane(pod *history.Pod, c container) lane {
	return lane{Container: c.name, Role: c.role, Witness: "API", Spans: b.spans(pod, func(s history.State) (look, string) {
		status := s.Container(c.name)
		look, label := lookWaiting, history.Describe(status.State)
		switch state := status.State; {
		case status.Name == "":
			return "", ""
		case state.Running != nil && status.Ready:
			look, label = lookReady, label+", ready"
		case state.Running != nil:
			look, label = lookUnready, label+", not ready"
		case state.Terminated != nil && state.Terminated.ExitCode == 0:
			look = lookSucceeded
		case state.Terminated != nil:
			look = lookFailed
		}
		if status.RestartCount > 0 {
			label += fmt.Sprintf(", restart %d", status.RestartCount)
		}
		return look, label
	})}
}

// spans joins the states that read the same. Nothing is drawn for an empty label, or once the pod is gone.
func (b timelineBuilder) spans(pod *history.Pod, describe func(history.State) (look, string)) []span {
	var spans []span
	previous := ""
	for _, s := range pod.States {
		look, label := describe(s)
		if s.Deleted {
			label = ""
		}
		if label == previous {
			continue
		}
		if previous != "" {
			spans[len(spans)-1].To = b.time(s.At)
		}
		if previous = label; label != "" {
			spans = append(spans, span{b.time(s.At), b.time(b.Last), look, label})
		}
	}
	return spans
}

// journalLane has a span for each run. It takes nothing from the API, so that
// the two can be seen to disagree.
func (b timelineBuilder) journalLane(pod *history.Pod, c container) lane {
	l := lane{Container: c.name, Role: c.role, Witness: "journal"}
	entries := pod.Journal.Of(c.name).Did(history.Start, history.Exit)
	for i, start := range entries {
		if start.Deed != history.Start {
			continue
		}
		end, how := b.Last, ""
		if i+1 < len(entries) {
			end, how = entries[i+1].At, ", no exit written"
		}
		if i+1 < len(entries) && entries[i+1].Deed == history.Exit && entries[i+1].Run == start.Run {
			how = ", exit " + entries[i+1].Detail
		} else if cut, ok := b.killingFault(start, end); ok {
			end, how = cut.Begin, ", killed by "+cut.Name
		}
		l.Spans = append(l.Spans, span{b.time(start.At), b.time(end), lookRan, fmt.Sprintf("run %d%s", start.Run, how)})
	}
	return l
}

// killingFault returns the first proven power cut on a start's node between it and a moment.
func (b timelineBuilder) killingFault(start history.Entry, until history.Moment) (history.Fault, bool) {
	for _, f := range b.Faults {
		declared, _ := fault.Find(f.Name)
		if declared.Effect == lifecycle.CutsPower && len(f.Proof) > 0 && f.Node == start.Node && start.At.Before(f.Begin) && f.Begin.Before(until) {
			return f, true
		}
	}
	return history.Fault{}, false
}

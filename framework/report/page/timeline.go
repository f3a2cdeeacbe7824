package page

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/history"
)

// timeline is a history as the page's script draws it. Times are milliseconds
// from the first record.
type timeline struct {
	ID     string `json:"-"`
	End    int64  `json:"end"`
	Faults []band `json:"faults,omitempty"`
	// Shared are the faults and marks, which belong in every subject's log.
	Shared []event `json:"shared,omitempty"`
	// Cluster has the nodes, the kubelets and the owners of pods.
	Cluster subject   `json:"cluster"`
	Pods    []subject `json:"pods,omitempty"`
}

// band is a fault.
type band struct {
	From  int64  `json:"from"`
	To    int64  `json:"to"`
	Label string `json:"label"`
}

// subject is something with lanes and a log of its own.
type subject struct {
	Name   string  `json:"name"`
	About  string  `json:"about,omitempty"`
	Lanes  []lane  `json:"lanes"`
	Events []event `json:"events,omitempty"`
}

// event is one line of the history.
type event struct {
	Line   int    `json:"line"`
	At     int64  `json:"at"`
	Source string `json:"source"`
	// Lane is the index of the subject's lane that it is drawn on.
	Lane    int      `json:"lane,omitempty"`
	Text    string   `json:"text,omitempty"`
	Changes []change `json:"changes,omitempty"`
}

// timelineBuilder makes the parts of a timeline.
type timelineBuilder struct {
	*history.History
	// cited are the lines that findings point at. They are kept even when they tell nothing new.
	cited map[int]bool
}

func newTimeline(h *history.History, cited map[int]bool) *timeline {
	b := timelineBuilder{h, cited}
	t := &timeline{End: b.time(h.Last)}
	for _, f := range h.Faults {
		name := f.Name
		if f.Simulated {
			name += " (simulated)"
		}
		bar := band{From: b.time(f.Begin), To: t.End, Label: name}
		if slices.ContainsFunc(h.Nodes, func(n history.Node) bool { return n.Name != f.Node }) {
			bar.Label += " on " + f.Node // The band also crosses the pods of other nodes.
		}
		t.Shared = append(t.Shared, b.event(f.Begin, "fault", name+" begins on "+f.Node))
		if f.Ended {
			bar.To = b.time(f.End)
			t.Shared = append(t.Shared, b.event(f.End, "fault", name+" ends"+facts(f.Proof)))
		}
		t.Faults = append(t.Faults, bar)
	}
	for _, m := range h.Marks {
		t.Shared = append(t.Shared, b.event(m.At, "mark", m.Name+facts(m.Facts)))
	}
	sortEvents(t.Shared)

	ofPod := map[string][]event{}
	var others []event
	for _, e := range h.Events {
		if pod := h.Pod(e.Name); e.Kind == "Pod" && len(pod.States) > 0 {
			ofPod[e.Name] = append(ofPod[e.Name], b.event(e.At, "event", e.Reason+": "+e.Message))
		} else {
			others = append(others, b.event(e.At, "event", fmt.Sprintf("%s %s, %s: %s", e.Kind, e.Name, e.Reason, e.Message)))
		}
	}
	t.Cluster = b.cluster(others)
	for _, pod := range h.Pods {
		t.Pods = append(t.Pods, b.pod(pod, ofPod[pod.Name]))
	}
	return t
}

// time keeps a moment within the history, whatever the runner's clock did.
func (b timelineBuilder) time(at history.Moment) int64 {
	return max(0, min(at.Time.Sub(b.First.Time), b.Last.Time.Sub(b.First.Time)).Milliseconds())
}

func (b timelineBuilder) event(at history.Moment, source, text string) event {
	return event{Line: at.Seq, At: b.time(at), Source: source, Text: text}
}

// appendChange adds an event for a new version of something, unless nothing that is shown changed.
func (b timelineBuilder) appendChange(events []event, e event, before, now fields) []event {
	if e.Changes = diff(before, now); len(e.Changes) > 0 {
		return append(events, e)
	}
	if b.cited[e.Line] {
		e.Text = strings.TrimSpace(e.Text + " (no change in the fields shown)")
		return append(events, e)
	}
	return events
}

func sortEvents(events []event) {
	slices.SortFunc(events, func(a, b event) int { return a.Line - b.Line })
}

func facts(all map[string]string) string {
	if len(all) == 0 {
		return ""
	}
	var listed []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		listed = append(listed, name+"="+all[name])
	}
	return ": " + strings.Join(listed, ", ")
}

package history

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Action is what a container wrote in its journal.
type Action string

// Deed is the earlier name of Action.
type Deed = Action

// What a container reports. The detail of Exit is the exit code, of Fill the
// mebibytes of memory taken, and of a probe "pass" or "fail". A hook has a line
// with "begin", and then one with "pass" or "fail". Volume has "kept", "new" or
// "lost", a colon, and the name of a volume. Devices has those that a run was given, with commas
// between them, or "none".
const (
	Start          Action = "start"
	Term           Action = "term"
	Exit           Action = "exit"
	Fill           Action = "fill"
	StartupProbe   Action = "startup-probe"
	ReadinessProbe Action = "readiness-probe"
	LivenessProbe  Action = "liveness-probe"
	PostStart      Action = "post-start"
	PreStop        Action = "pre-stop"
	Volume         Action = "volume"
	Devices        Action = "devices"
)

// Entry is one line of a node's journal. The containers of a spec share one
// file on each node, so entries of a node are in the order they happened.
type Entry struct {
	At   Moment `json:"-"`
	Node string `json:"node"`
	// Uptime is the node's, in seconds, when the container wrote the line.
	Uptime    float64 `json:"uptime"`
	Pod       string  `json:"pod"`
	Container string  `json:"container"`
	// Run counts the container's starts, from 1.
	Run    int    `json:"run"`
	Deed   Action `json:"deed"`
	Detail string `json:"detail,omitempty"`
}

// ParseEntry reads a line as a container wrote it:
// uptime, pod, container, run, action and, for some actions, a detail.
func ParseEntry(node, line string) (Entry, error) {
	fields := strings.Fields(line)
	if len(fields) == 5 || len(fields) == 6 {
		uptime, uptimeErr := strconv.ParseFloat(fields[0], 64)
		run, runErr := strconv.Atoi(fields[3])
		if uptimeErr == nil && runErr == nil {
			return Entry{
				Node: node, Uptime: uptime, Pod: fields[1], Container: fields[2], Run: run,
				Deed: Action(fields[4]), Detail: strings.Join(fields[5:], ""),
			}, nil
		}
	}
	return Entry{}, fmt.Errorf("not a journal line: %q", line)
}

// Witness names the entry as evidence.
func (e Entry) Witness() (pod string, at Moment) {
	return e.Pod, e.At
}

// Since returns the time from an earlier entry of the same node to this one.
func (e Entry) Since(earlier Entry) time.Duration {
	return time.Duration((e.Uptime - earlier.Uptime) * float64(time.Second))
}

// Journal is entries, oldest first.
type Journal []Entry

// Where returns the entries that match.
func (j Journal) Where(match func(Entry) bool) Journal {
	return filter(j, match)
}

// Of returns one container's entries.
func (j Journal) Of(container string) Journal {
	return j.Where(func(e Entry) bool { return e.Container == container })
}

// Did returns the entries of these actions.
func (j Journal) Did(actions ...Action) Journal {
	return j.Where(func(e Entry) bool { return slices.Contains(actions, e.Deed) })
}

// After returns the entries recorded after a moment.
func (j Journal) After(at Moment) Journal {
	return j.Where(func(e Entry) bool { return at.Before(e.At) })
}

// Before returns the entries recorded before a moment.
func (j Journal) Before(at Moment) Journal {
	return j.Where(func(e Entry) bool { return e.At.Before(at) })
}

// Starts returns how often a container started.
func (j Journal) Starts(container string) int {
	return len(j.Of(container).Did(Start))
}

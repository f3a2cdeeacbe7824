package guarantee

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/podproof/podproof/framework/history"
)

// How much of a pod's timeline is shown around a finding.
const linesBefore, linesAfter = 5, 1

// evidence returns the part of the pod's timeline that leads up to a finding.
// It starts at the last fault before it, if there is one, and times count from there.
func evidence(h *history.History, pod string, at history.Moment) []string {
	if pod == "" {
		return nil
	}
	lines := h.Timeline(pod)
	end := sort.Search(len(lines), func(i int) bool { return at.Before(lines[i].At) })
	if r, found := h.Record(at.Seq); found && end > 0 && lines[end-1].At.Seq != at.Seq {
		lines, end = slices.Insert(lines, end, describe(r, pod)), end+1
	}
	shown := lines[max(0, end-1-linesBefore):min(len(lines), end+linesAfter)]
	if len(shown) == 0 {
		return nil
	}
	for _, fault := range slices.Backward(h.Faults) {
		if fault.Begin.Before(at) {
			begin := lines[slices.IndexFunc(lines, func(l history.Line) bool { return l.At == fault.Begin })]
			later := slices.DeleteFunc(slices.Clone(shown), func(l history.Line) bool { return !begin.At.Before(l.At) })
			shown = append([]history.Line{begin}, later...)
			break
		}
	}
	text := make([]string, len(shown))
	for i, l := range shown {
		pointer := " "
		if l.At.Seq == at.Seq {
			pointer = ">"
		}
		text[i] = fmt.Sprintf("%s %+6.1fs  %-7s  %s", pointer, l.At.Time.Sub(shown[0].At.Time).Seconds(), l.Source, l.Text)
	}
	return text
}

// describe puts in words a record that a finding points at, and that a pod's timeline leaves out.
func describe(r history.Record, pod string) history.Line {
	l := history.Line{At: r.Moment, Source: "check", Text: "nothing more had come by now"}
	var parts []string
	switch {
	case r.Pod != nil && r.Pod.Metadata.Name == pod:
		l.Source, l.Text = "status", "written again, with no change in the fields above"
	case r.Journal != nil:
		l.Source, l.Text = "journal", fmt.Sprintf("%s/%s (run %d): %s %s", r.Journal.Pod, r.Journal.Container, r.Journal.Run, r.Journal.Deed, r.Journal.Detail)
	case r.Call != nil:
		l.Source, l.Text = "call", r.Call.String()
	case r.Traces != nil:
		l.Source, l.Text = "node", "has of the pod: "+r.Traces.Left[pod]
	case r.Mark != nil && r.Mark.Facts != nil:
		l.Text = strings.TrimSpace(r.Mark.Name + " " + r.Mark.Facts[pod])
	case r.Runtime != nil:
		for _, c := range r.Runtime.Containers {
			if c.Pod == pod {
				parts = append(parts, fmt.Sprintf("%s %.12s (running: %t, exit code %d)", c.Container, c.ID, c.Running, c.ExitCode))
			}
		}
		l.Source, l.Text = "runtime", "has "+cmp.Or(strings.Join(parts, ", "), "no container of the pod")
	case r.Probes != nil:
		for _, c := range r.Probes.Counts {
			if c.Pod == pod {
				parts = append(parts, fmt.Sprintf("%s %s: %d passed, %d failed", c.Container, c.Probe, c.Passed, c.Failed))
			}
		}
		l.Source, l.Text = "kubelet", "counts "+cmp.Or(strings.Join(parts, "; "), "no probe of the pod")
	}
	return l
}

package guarantee

import (
	"fmt"
	"slices"
	"sort"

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

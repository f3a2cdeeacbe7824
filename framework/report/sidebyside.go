package report

import (
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/application"
)

// TimelineRow is one line of a trial's timeline. With a baseline, it has that of the same pod and fault there.
type TimelineRow struct{ Pod, Fault, Changes, Baseline string }

// TimelineRows pairs pods by their workload and their order in it, since controllers give them random names.
func (r *Report) TimelineRows() (rows []TimelineRow) {
	var others []application.PodTimeline
	if r.Baseline != nil {
		others = slices.Clone(r.Baseline.Timeline)
	}
	for _, pod := range r.Timeline {
		var other application.PodTimeline
		if i := slices.IndexFunc(others, func(o application.PodTimeline) bool { return o.Workload == pod.Workload }); i >= 0 {
			other = others[i]
			others = slices.Delete(others, i, i+1)
		}
		rows = append(rows, pair(pod.Pod, pod.Spans, other.Spans)...)
	}
	for _, other := range others {
		rows = append(rows, pair(other.Pod, nil, other.Spans)...)
	}
	return rows
}

func pair(pod string, now, baseline []application.Span) (rows []TimelineRow) {
	for _, s := range now {
		rows = append(rows, TimelineRow{Pod: pod, Fault: s.Fault, Changes: s.Changes})
	}
	for _, s := range baseline {
		if i := slices.IndexFunc(rows, func(row TimelineRow) bool { return row.Fault == s.Fault }); i >= 0 {
			rows[i].Baseline = s.Changes
		} else {
			rows = append(rows, TimelineRow{Pod: pod, Fault: s.Fault, Baseline: s.Changes})
		}
	}
	return rows
}

// columnWidth is that of the baseline's column, which comes first.
const columnWidth = 44

func (r *Report) describeTimeline(t *text) {
	rows := r.TimelineRows()
	for i, row := range rows {
		switch {
		case i > 0 && row.Pod == rows[i-1].Pod && row.Fault != "at first":
		case r.Baseline == nil:
			t.line("pod %s", row.Pod)
		default:
			t.line("%-22s %-*s | %s", "pod "+row.Pod, columnWidth, "in the baseline", "in this run")
		}
		if r.Baseline == nil {
			t.line("  %-20s %s", row.Fault, row.Changes)
			continue
		}
		before, after := strings.Split(row.Baseline, " → "), strings.Split(row.Changes, " → ")
		for line := range max(len(before), len(after)) {
			before, after = append(before, ""), append(after, "")
			t.line("  %-20s %-*s | %s", row.Fault, columnWidth, before[line], after[line])
			row.Fault = ""
		}
	}
}

package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/application"
)

// maxNamed is how many of a long list one line names.
const maxNamed = 3

func atMost(names []string) []string {
	if len(names) <= maxNamed+1 {
		return names
	}
	return append(slices.Clone(names[:maxNamed]), fmt.Sprintf("and %d more", len(names)-maxNamed))
}

// notInName matches what no kind, name or figure has. The verdict's line stands outside any code block.
var notInName = regexp.MustCompile(`[^A-Za-z0-9 .,-]`)

// withApplication adds to the verdict on Kubernetes what the application's has.
func (r *Report) withApplication(code int, why string) (int, string) {
	v := r.Application
	if v == nil {
		return code, why
	}
	var named []string
	broken := ""
	for _, o := range v.Outcomes {
		words := o.Gist()
		if o.Result == application.NotRecovered {
			words = o.Subject + " did not recover"
		}
		if o.Fault != "" {
			words += " after " + o.Fault
		}
		if broken = cmp.Or(broken, o.Breaks); o.Down() || o.Breaks != "" {
			named = append(named, notInName.ReplaceAllString(words, ""))
		}
	}
	switch list := strings.Join(atMost(named), "; "); {
	case broken != "":
		return ExitViolated, fmt.Sprintf("The application fails %s: %s. Of Kubernetes: %s", notInName.ReplaceAllString(broken, ""), list, why)
	case v.Limited && !v.Measured() && code == ExitOK:
		return ExitNoVerdict, "The application's recovery could not be measured in full. Of Kubernetes: " + why
	case list != "":
		return code, why + " But " + list + "."
	}
	return code, why
}

func (r *Report) describeApplication(t *text) {
	if r.Application == nil {
		return
	}
	for _, notice := range r.Application.Notices {
		t.line("%-20s  %s", "notice", notice)
	}
	for _, o := range r.Application.Outcomes {
		t.line("%-20s  %s", cmp.Or(o.Fault, "from the start"), o)
		for _, line := range o.Log {
			t.line("%-20s    | %s", "", line)
		}
	}
}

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

// compareApplications takes a subject that is left down, and was not in the baseline, as worse.
func (r *Report) compareApplications(baseline *Report) {
	if r.Baseline.Timeline = baseline.Timeline; r.Application == nil || baseline.Application == nil {
		return
	}
	newlyDown := func(in, other *application.Verdict, list *[]Change, kind ChangeKind) {
		for _, o := range in.Outcomes {
			if o.Down() && !slices.ContainsFunc(other.Outcomes, func(was application.Outcome) bool { return was.Subject == o.Subject && was.Down() }) {
				*list = append(*list, Change{ID: "application", Spec: cmp.Or(o.Fault, "start"), Kind: kind, Detail: o.Gist()})
			}
		}
	}
	newlyDown(r.Application, baseline.Application, &r.Baseline.Worse, NewSymptom)
	newlyDown(baseline.Application, r.Application, &r.Baseline.Better, SymptomGone)
}

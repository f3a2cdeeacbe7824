package application

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/history"
)

// Verdict is what came of an application.
type Verdict struct {
	// Limited is set if the user gave --max-downtime or --require-recovery.
	Limited  bool      `json:"limited,omitempty"`
	Outcomes []Outcome `json:"outcomes"`
	// Notices say what was left out of the files, or changed.
	Notices []string `json:"notices,omitempty"`
}

// Outcome is what one fault did to one workload or Service.
type Outcome struct {
	// Fault is its name, with a number if it came more than once. It is empty for an outcome of the whole trial.
	Fault string `json:"fault,omitempty"`
	// Subject is a kind and a name.
	Subject string `json:"subject"`
	Result  Result `json:"result"`
	// Seconds is, for a workload, from the fault's beginning until it was back or was given up. For a Service, it is how long calls failed.
	Seconds float64 `json:"seconds"`
	Detail  string  `json:"detail,omitempty"`
	// Log is the end of the logs of a pod that is not Ready.
	Log []string `json:"log,omitempty"`
	// Breaks names the flag whose limit this is beyond.
	Breaks string `json:"breaks,omitempty"`

	// back is when it recovered.
	back time.Time
}

// Result is an outcome in a word.
type Result string

// A workload is up while it has as many pods that are Ready, or have done their work, as it had when the fault came. A Service is up while it answers.
const (
	StayedUp     Result = "stayed-up"
	Recovered    Result = "recovered"
	NotRecovered Result = "not-recovered"
	NeverUp      Result = "never-up"
	Unsteady     Result = "unsteady"
	PartlyUp     Result = "partly-up"
	Removed      Result = "removed"
	NotMeasured  Result = "not-measured"
)

const endedEarly = "the trial ended early"

// Down reports whether the subject was left down.
func (o Outcome) Down() bool {
	return o.Result == NotRecovered || o.Result == NeverUp || o.Result == Unsteady
}

func (o Outcome) isService() bool { return strings.HasPrefix(o.Subject, servicePrefix) }

// Gist says what came of the subject, with no detail.
func (o Outcome) Gist() string {
	words := map[Result]string{
		StayedUp: "stayed Ready", Recovered: "came back after SECONDS", NotRecovered: "did not recover in SECONDS", NeverUp: "never was Ready",
		Unsteady: "did not stay Ready", PartlyUp: "had room for only some of its pods", Removed: "was deleted or scaled by a step", NotMeasured: "was not measured",
	}
	if o.isService() {
		words[StayedUp], words[Recovered], words[NeverUp] = "answered every call", "failed its caller for SECONDS", "never answered"
		words[NotRecovered], words[Unsteady], words[PartlyUp] = "did not recover, and failed its caller for SECONDS", "ceased to answer", "has a port that never answered"
	}
	return o.Subject + " " + strings.Replace(words[o.Result], "SECONDS", fmt.Sprintf("%.1f s", o.Seconds), 1)
}

func (o Outcome) String() string {
	text := strings.TrimSuffix(o.Gist()+": "+o.Detail, ": ")
	if o.Breaks != "" {
		text += " (" + o.Breaks + " fails)"
	}
	return text
}

// window is from a fault until the application has had its time. Faults with no wait between them share their end.
type window struct {
	fault      string
	begin, end history.Moment
	// logs are the facts of the WaitedMark, and open is set if there is none yet.
	logs map[string]string
	open bool
}

func windows(h *history.History) (all []window) {
	for _, f := range Faults(h) {
		if f.Name == fault.PowerOff.Name { // It is the end of a shutdown.
			continue
		}
		w := window{fault: f.Label, begin: f.Begin, end: h.Last, open: true}
		if i := slices.IndexFunc(h.Marks, func(m history.Mark) bool { return m.Name == WaitedMark && f.Ended && f.End.Before(m.At) }); i >= 0 {
			w.end, w.logs, w.open = h.Marks[i].At, h.Marks[i].Facts, false
		}
		all = append(all, w)
	}
	return all
}

type judging struct {
	Plan
	h       *history.History
	courses map[string]Course
}

// Judge returns nil for a history that has no PlanMark.
func Judge(h *history.History) *Verdict {
	plan, found := readPlan(h)
	if !found {
		return nil
	}
	j, v := judging{plan, h, Courses(h)}, &Verdict{Limited: plan.Any(), Outcomes: []Outcome{}}
	for _, w := range windows(h) {
		for _, o := range j.during(w) {
			if w.open {
				o = Outcome{Fault: o.Fault, Subject: o.Subject, Result: NotMeasured, Detail: endedEarly}
			}
			v.Outcomes = append(v.Outcomes, o)
		}
	}
	v.Outcomes = append(j.overall(v.Outcomes), v.Outcomes...)
	for i := range v.Outcomes {
		v.Outcomes[i].Breaks = j.breaks(v.Outcomes[i])
	}
	for _, m := range h.Marks {
		if m.Name == NoticeMark {
			v.Notices = append(v.Notices, m.Facts["text"])
		}
	}
	return v
}

func (j judging) during(w window) (all []Outcome) {
	for _, name := range slices.Sorted(maps.Keys(j.Workloads)) {
		if len(j.courses[name].At(w.begin).Pods.Where(ready)) > 0 && !j.crashLooping(name, w.begin) {
			all = append(all, j.workload(name, w))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(j.Services)) {
		down, called, back := downtime(repliesOf(j.h, name), w)
		o := Outcome{Fault: w.fault, Subject: servicePrefix + name, Result: Recovered, Seconds: seconds(down)}
		switch lost, isLost := j.h.Mark(NoCallerMark); {
		case isLost && lost.At.Before(w.end):
			o.Result, o.Seconds, o.Detail = NotMeasured, 0, lost.Facts["why"]
		case !called:
			continue
		case !back:
			o.Result = NotRecovered
		case down == 0:
			o.Result = StayedUp
		}
		all = append(all, o)
	}
	return all
}

// seconds rounds up, so that no downtime is taken for none.
func seconds(d time.Duration) float64 {
	const step = 100 * time.Millisecond
	return float64((d+step-1)/step) / 10
}

func (j judging) workload(name string, w window) Outcome {
	course, o := j.courses[name], Outcome{Fault: w.fault, Subject: name, Result: StayedUp}
	before := course.At(w.begin)
	wanted := before.up()
	for _, now := range course {
		if !w.begin.Before(now.At) || w.end.Before(now.At) {
			continue
		}
		restarted := now.up() <= before.up() && slices.ContainsFunc(now.running(), func(id string) bool { return !slices.Contains(before.running(), id) })
		if now.up() >= wanted && (before.up() < wanted || restarted) {
			o.Result, o.back, o.Seconds = Recovered, now.At.Time, seconds(now.At.Time.Sub(w.begin.Time))
		}
		before = now
	}
	switch {
	case before.up() >= wanted && !j.crashLooping(name, w.end):
	case j.removed(name, w.end):
		o.Result, o.Seconds = Removed, 0
	default:
		o.Result, o.Seconds = NotRecovered, seconds(w.end.Time.Sub(w.begin.Time))
		j.explain(&o, w.end, w.logs)
	}
	return o
}

func (j judging) removed(workload string, by history.Moment) bool {
	removed := false
	for _, m := range j.h.Marks {
		if m.Name == RemovedMark && m.Facts["workload"] == workload && m.At.Before(by) {
			// One that has come up again since is as any other.
			removed = !slices.ContainsFunc(j.courses[workload], func(s Standing) bool {
				return m.At.Before(s.At) && !by.Before(s.At) && s.up() > j.courses[workload].At(history.Moment{Seq: s.At.Seq - 1}).up()
			})
		}
	}
	return removed
}

func (j judging) explain(o *Outcome, at history.Moment, logs map[string]string) {
	pod, looping := j.betweenCrashes(o.Subject, at)
	if looping {
		o.Detail = "pod " + pod.Name + " keeps crashing, and for the moment is " + describe(pod)
	} else if o.Detail, pod = j.courses[o.Subject].At(at).trouble(j.h, o.Subject); pod.Pod == nil {
		return
	}
	for _, k := range pod.Containers() {
		for line := range strings.Lines(logs[pod.Name+"/"+k.Name]) {
			o.Log = append(o.Log, k.Name+": "+strings.TrimSuffix(line, "\n"))
		}
	}
}

// breaks holds a workload to the limit on downtime only if no Service stands before it.
func (j judging) breaks(o Outcome) string {
	switch {
	case o.Down() && j.RequireRecovery:
		return "--require-recovery"
	case j.MaxDowntime == nil, !o.isService() && j.served(o.Subject):
		return ""
	case o.Down(), o.Seconds > j.MaxDowntime.Seconds():
		return "--max-downtime " + j.MaxDowntime.String()
	}
	return ""
}

func (j judging) served(workload string) bool {
	return slices.Contains(slices.Concat(slices.Collect(maps.Values(j.Services))...), workload)
}

// Measured reports whether a fault met something that was up, and all that it met was measured.
func (v *Verdict) Measured() bool {
	return slices.ContainsFunc(v.Outcomes, func(o Outcome) bool { return o.Fault != "" && o.Result != Removed }) &&
		!slices.ContainsFunc(v.Outcomes, func(o Outcome) bool { return o.Result == NotMeasured })
}

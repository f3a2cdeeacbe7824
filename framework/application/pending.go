package application

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/history"
)

const (
	// steady is how long a workload must have been Ready. A container with no probe is Ready for a moment each time that it crashes.
	steady = 5 * time.Second
	// lasting is how long one must be back after a fault, since a program may take a while to find that its data is damaged.
	lasting = 15 * time.Second
	// routing is how long a Service is given to answer for the first time, once its pods are Ready.
	routing = 15 * time.Second
)

// Recovering reports whether something has yet to come back that has gone down since the last WaitedMark, in a fault or not.
func Recovering(h *history.History, now time.Time) bool {
	plan, _ := readPlan(h)
	j, present := judging{plan, h, Courses(h)}, history.Moment{Seq: h.Last.Seq + 1, Time: now}
	for _, w := range windows(h) {
		if w.end = present; w.open && slices.ContainsFunc(j.during(w), func(o Outcome) bool {
			return o.Result == NotRecovered && !j.over(o.Subject) || o.Result == Recovered && now.Sub(o.back) < lasting
		}) {
			return true
		}
	}
	waited := j.lastWait()
	if _, lost := h.Mark(NoCallerMark); waited.Name == "" || lost {
		plan.Services = nil
	}
	for name, count := range plan.Workloads {
		course := j.courses[name]
		wasUp := min(count, course.At(waited.At).up())
		fell := course.At(h.Last).up() < wasUp || wasUp > 0 && j.crashLooping(name, present)
		if fell && !j.crashLooping(name, waited.At) && !j.over(name) && !j.removed(name, h.Last) && !j.scaled(name) {
			return true
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(plan.Services)), func(name string) bool { return j.ceased(name, waited.At) })
}

// Starting reports whether something that the plan has is not yet up.
func Starting(h *history.History, now time.Time) bool {
	plan, _ := readPlan(h)
	j, latest := judging{plan, h, Courses(h)}, time.Time{}
	for name, count := range plan.Workloads {
		last := j.courses[name].At(h.Last)
		if last.At.Time.After(latest) {
			latest = last.At.Time
		}
		if (last.up() < count || j.crashLooping(name, history.Moment{Seq: h.Last.Seq, Time: now})) && !j.over(name) && !j.removed(name, h.Last) {
			return true
		}
	}
	if _, lost := h.Mark(NoCallerMark); !lost && now.Sub(latest) < routing {
		for name := range plan.Services {
			if replies := repliesOf(h, name); len(replies) == 0 || len(silentPorts(replies)) > 0 {
				return true
			}
		}
	}
	return now.Sub(latest) < steady
}

// over reports whether a workload is a bare pod that has ended or gone, which no wait brings back.
func (j judging) over(workload string) bool {
	course := j.courses[workload]
	return strings.HasPrefix(workload, "Pod ") && len(course) > 0 && !slices.ContainsFunc(course.At(j.h.Last).Pods, func(s history.State) bool { return !s.Terminal() })
}

package application

import (
	"maps"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/history"
)

// lastWait returns the latest WaitedMark, or the zero one.
func (j judging) lastWait() history.Mark {
	for _, m := range slices.Backward(j.h.Marks) {
		if m.Name == WaitedMark {
			return m
		}
	}
	return history.Mark{}
}

// overall has what no fault's outcome tells: the subjects that never were up, and those that went down between faults or after them.
func (j judging) overall(ofFaults []Outcome) (all []Outcome) {
	about := func(subject string) []Outcome {
		return slices.DeleteFunc(slices.Clone(ofFaults), func(o Outcome) bool { return o.Subject != subject })
	}
	for _, name := range slices.Sorted(maps.Keys(j.Workloads)) {
		o, last := Outcome{Subject: name}, j.courses[name].At(j.h.Last)
		if o.Result = j.overallWorkload(name, last, about(name)); o.Result != "" {
			j.explain(&o, j.h.Last, j.lastWait().Facts)
			all = append(all, j.ifWaitedFor(o, j.courses[name].At(j.lastWait().At).up() > last.up()))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(j.Services)) {
		o := Outcome{Subject: servicePrefix + name}
		if o.Result, o.Detail = j.overallService(name, about(o.Subject)); o.Result != "" {
			all = append(all, j.ifWaitedFor(o, o.Result == Unsteady && j.ceased(name, j.lastWait().At)))
		}
	}
	return all
}

// ifWaitedFor does not blame a subject that was down when the trial was cut short, and had been given no time.
func (j judging) ifWaitedFor(o Outcome, fellSinceWait bool) Outcome {
	if _, settled := j.h.Mark(SettledMark); o.Down() && !settled && (fellSinceWait || j.lastWait().Name == "") {
		return Outcome{Subject: o.Subject, Result: NotMeasured, Detail: endedEarly}
	}
	return o
}

// told reports whether a fault's outcome says already why a subject may be down in the end.
func told(ofFaults []Outcome) bool {
	return len(ofFaults) > 0 && !slices.Contains([]Result{StayedUp, Recovered}, ofFaults[len(ofFaults)-1].Result)
}

func (j judging) overallWorkload(name string, last Standing, ofFaults []Outcome) Result {
	wanted, most := j.Workloads[name], 0
	for _, s := range j.courses[name] {
		most = max(most, s.up())
	}
	switch removed := j.removed(name, j.h.Last); {
	case wanted == 0, most > 0 && removed:
		return ""
	case last.up() < min(most, wanted) && !told(ofFaults) && !j.scaled(name), j.crashLooping(name, j.h.Last) && !told(ofFaults):
		return Unsteady
	case most >= wanted, most > 0 && j.scaled(name):
		return ""
	case most > 0 && (last.lacksRoom() || told(ofFaults)):
		return PartlyUp
	}
	return NeverUp
}

// scaled reports whether a step has changed how many pods a workload should have, and it has some that are up.
func (j judging) scaled(workload string) bool {
	return j.courses[workload].At(j.h.Last).up() > 0 && slices.ContainsFunc(j.h.Marks, func(m history.Mark) bool { return m.Name == RemovedMark && m.Facts["workload"] == workload })
}

func (j judging) overallService(name string, ofFaults []Outcome) (_ Result, detail string) {
	replies := repliesOf(j.h, name)
	answered, silent := slices.ContainsFunc(replies, func(r reply) bool { return r.answers }), silentPorts(replies)
	switch lost, isLost := j.h.Mark(NoCallerMark); {
	case told(ofFaults):
		return "", ""
	case len(replies) == 0 && isLost:
		return NotMeasured, lost.Facts["why"]
	case len(replies) == 0:
		return NotMeasured, "no one called it"
	case !answered:
		return NeverUp, ""
	case j.ceased(name, history.Moment{}):
		return Unsteady, ""
	case len(ofFaults) == 0 && len(windows(j.h)) > 0:
		return NotMeasured, "it did not answer when a fault came"
	case len(silent) > 0:
		return PartlyUp, "nothing answered on port " + strings.Join(silent, ", ")
	}
	return "", ""
}

// ceased reports whether a port of a Service fails now that answered at a moment or since, although no step has taken away what stands behind it.
func (j judging) ceased(service string, since history.Moment) bool {
	answered, answers := map[string]bool{}, map[string]bool{}
	for _, r := range repliesOf(j.h, service) {
		answered[r.port], answers[r.port] = r.answers || answered[r.port] && since.Before(r.heard), r.answers
	}
	behind := append([]string{servicePrefix + service}, j.Services[service]...)
	return slices.ContainsFunc(slices.Collect(maps.Keys(answered)), func(port string) bool { return answered[port] && !answers[port] }) &&
		!slices.ContainsFunc(behind, func(subject string) bool { return j.removed(subject, j.h.Last) || j.done(subject) })
}

// done reports whether a workload has done its work, and has no pod left that is Ready.
func (j judging) done(workload string) bool {
	pods := j.courses[workload].At(j.h.Last).Pods
	return len(pods.Where(done)) > 0 && len(pods.Where(ready)) == 0
}

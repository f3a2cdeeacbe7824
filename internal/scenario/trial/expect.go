package trial

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/application"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/internal/scenario"
)

// An expect step has three marks: "expect N" with what is wanted, and that name with these endings.
const (
	caughtUp = " caught up"
	ends     = " ends"
	// want begins each fact that is a field of the pods.
	want = "want "
)

func (t *trial) expect(ctx context.Context, e *scenario.Expect) {
	t.assertions++
	facts := map[string]string{
		"kind": cmp.Or(e.Kind, "Pod"), "name": e.Name, "container": e.Container, "notBefore": e.NotBefore.Duration.String(), "stays": e.Stays.Duration.String(),
		want + "phase": string(e.Phase), want + "reason": e.Reason,
	}
	if e.Within != nil || e.Limit() > 0 {
		facts["within"] = e.Limit().String()
	}
	for field, value := range map[string]*int32{"restartCount": e.RestartCount, "exitCode": e.ExitCode} {
		if value != nil {
			facts[want+field] = strconv.Itoa(int(*value))
		}
	}
	for condition, status := range e.Conditions {
		facts[want+"condition "+string(condition)] = string(status)
	}
	// A StatefulSet makes no further pod while one is unwell, so only good health is expected of every replica.
	if o, found := t.scenario.Find(e.Kind, e.Name); found && (e.Phase == v1.PodRunning || e.Conditions[v1.PodReady] == "True" || e.Conditions[v1.ContainersReady] == "True") {
		replicas, scaled := t.scaled[e.Kind+" "+e.Name]
		if !scaled {
			replicas = o.Replicas()
		}
		facts["replicas"] = strconv.Itoa(replicas)
	}
	maps.DeleteFunc(facts, func(_, value string) bool { return value == "" })
	name := fmt.Sprint(guarantee.ExpectCase, t.assertions)
	t.Note(ctx, name, facts)
	t.flush(ctx) // Until then, the API may show the pod as it was before the last step.
	t.Mark(ctx, name+caughtUp)
	framework.Must(t.watch(ctx, e.Limit()+e.Stays.Duration+time.Minute, func(h *history.History) bool { return readExpectation(h, name).outcome(h, time.Now()).decided }))
	end := t.Mark(ctx, name+ends)
	t.View(func(h *history.History) { t.missed = readExpectation(h, name).outcome(h, end.Time).symptom != "" })
}

// expectation is an expect step as a history has it.
type expectation struct {
	kind, name, container string
	fields                map[string]string
	replicas              int
	begin, caughtUp       history.Moment
	// by is when the pods must first stand so.
	by               time.Time
	notBefore, stays time.Duration
}

func readExpectation(h *history.History, name string) expectation {
	mark, _ := h.Mark(name)
	flushed, _ := h.Mark(name + caughtUp)
	e := expectation{kind: mark.Facts["kind"], name: mark.Facts["name"], container: mark.Facts["container"], fields: map[string]string{}, begin: mark.At, caughtUp: flushed.At, by: flushed.At.Time}
	e.replicas, _ = strconv.Atoi(mark.Facts["replicas"])
	e.notBefore, _ = time.ParseDuration(mark.Facts["notBefore"])
	e.stays, _ = time.ParseDuration(mark.Facts["stays"])
	if within, err := time.ParseDuration(mark.Facts["within"]); err == nil {
		e.by = mark.At.Time.Add(within)
	}
	for key, value := range mark.Facts {
		if field, is := strings.CutPrefix(key, want); is {
			e.fields[field] = value
		}
	}
	return e
}

func (e expectation) String() string {
	var words []string
	for _, field := range slices.Sorted(maps.Keys(e.fields)) {
		words = append(words, field+" "+e.fields[field])
	}
	return fmt.Sprintf("%s %q with %s", e.kind, e.name, strings.Join(words, ", "))
}

// valuesOf returns what a pod has for a field. A reason may be in any of three places.
func (e expectation) valuesOf(field string, s history.State) []string {
	k := s.Container(e.container)
	switch condition, is := strings.CutPrefix(field, "condition "); {
	case is:
		return []string{string(s.Condition(v1.PodConditionType(condition)).Status)}
	case field == "phase":
		return []string{string(s.Status.Phase)}
	case field == "reason":
		return []string{s.Status.Reason, cmp.Or(k.State.Waiting, &v1.ContainerStateWaiting{}).Reason, cmp.Or(k.State.Terminated, &v1.ContainerStateTerminated{}).Reason}
	case field == "restartCount" && k.Name != "":
		return []string{strconv.Itoa(int(k.RestartCount))}
	}
	if ended := cmp.Or(k.State.Terminated, k.LastTerminationState.Terminated); field == "exitCode" && ended != nil {
		return []string{strconv.Itoa(int(ended.ExitCode))}
	}
	return nil
}

// mismatch says how pods differ from what is expected, or is "". A workload's pods that are being deleted do not count.
func (e expectation) mismatch(standing application.Standing) (how string, witness judge.Witness) {
	pods := standing.Pods.Where(func(s history.State) bool { return e.kind == "Pod" || s.DeletionTimestamp == nil })
	if len(pods) == 0 {
		return "there was no such pod", judge.At(standing.At)
	}
	for _, s := range pods {
		for _, field := range slices.Sorted(maps.Keys(e.fields)) {
			if values := e.valuesOf(field, s); !slices.Contains(values, e.fields[field]) {
				return fmt.Sprintf("pod %q had %s %s", s.Name, field, cmp.Or(append(values, "none")...)), s
			}
		}
	}
	if len(pods) < e.replicas {
		return fmt.Sprintf("it had %d of %d pods", len(pods), e.replicas), pods[0]
	}
	return "", pods[0]
}

type expectOutcome struct {
	decided          bool
	symptom, message string
	witness          judge.Witness
}

// outcome judges the history as far as a time.
func (e expectation) outcome(h *history.History, now time.Time) expectOutcome {
	course := application.Courses(h)[e.kind+" "+e.name]
	if e.kind == "Pod" {
		course = application.CourseOf(h.Pod(e.name).States)
	}
	after := func(at time.Time) float64 { return max(0, at.Sub(e.begin.Time).Seconds()) }
	miss := func(symptom string, witness judge.Witness, format string, args ...any) expectOutcome {
		return expectOutcome{true, symptom, fmt.Sprintf("Expected %s", e) + fmt.Sprintf(format, args...), witness}
	}
	since, matched := e.firstMatch(course)
	switch _, witness := e.mismatch(course.At(since)); {
	case !matched && !now.After(e.by):
		return expectOutcome{}
	case !matched:
		standing := application.Standing{At: e.begin}
		for _, s := range course {
			if !s.At.Time.After(e.by) {
				standing = s
			}
		}
		how, witness := e.mismatch(standing)
		return miss("not-in-time", witness, " within %.1f s, and then %s.", after(e.by), cmp.Or(how, "that was only how it stood before the last step"))
	case after(since.Time) < e.notBefore.Seconds():
		return miss("too-early", witness, " not before %s, and it came after %.1f s.", e.notBefore, after(since.Time))
	}
	until := since.Time.Add(e.stays)
	for _, s := range course {
		if how, witness := e.mismatch(s); how != "" && since.Before(s.At) && s.At.Time.Before(until) {
			return miss("did-not-stay", witness, " to stay for %s, and after %.1f s %s.", e.stays, s.At.Time.Sub(since.Time).Seconds(), how)
		}
	}
	return expectOutcome{decided: !now.Before(until), witness: judge.At(since)}
}

// firstMatch returns since when the pods stood as expected. How they stood when the step began counts only if it lasted until the kubelet had caught up.
func (e expectation) firstMatch(course application.Course) (since history.Moment, matched bool) {
	matches := func(s application.Standing) bool {
		how, _ := e.mismatch(s)
		return how == ""
	}
	since, matched = e.begin, matches(course.At(e.begin))
	for _, s := range course {
		switch {
		case !e.begin.Before(s.At):
		case matched && e.caughtUp.Before(s.At):
			return since, true
		case !matches(s):
			matched = false
		case !matched:
			return s.At, !s.At.Time.After(e.by)
		}
	}
	return since, matched
}

func judgeExpectation(c *judge.Case, h *history.History, name string) {
	e := readExpectation(h, name)
	c.Given(len(e.fields) > 0, "the step expects nothing")
	o := e.outcome(h, c.Mark(name+ends).At.Time)
	c.Given(o.decided, "the step ended before its time")
	c.Expect(o.symptom == "", o.symptom, o.witness, "%s", o.message)
}

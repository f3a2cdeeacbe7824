package page

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
)

// pod returns a pod's lanes and its log. events are the Kubernetes events about it.
func (b timelineBuilder) pod(pod *history.Pod, events []event) subject {
	s := subject{Name: pod.Name, About: about(pod), Lanes: []lane{b.phaseLane(pod)}}
	journalLane := map[string]int{}
	for _, c := range containers(pod) {
		s.Lanes = append(s.Lanes, b.statusLane(pod, c), b.journalLane(pod, c))
		journalLane[c.name] = len(s.Lanes) - 1
	}

	var before fields
	for i, state := range pod.States {
		e, now := b.event(state.At, "status", ""), podFields(state)
		if i == 0 {
			e.Text = "created"
		} else if state.UID != pod.States[i-1].UID {
			e.Text, before = "created again, with a new UID", nil
		}
		events = b.appendChange(events, e, before, now)
		before = now
	}

	lastDetail := map[string]string{}
	for _, entry := range pod.Journal {
		what := fmt.Sprintf("%s (run %d): %s", entry.Container, entry.Run, entry.Deed)
		detail, seen := lastDetail[what]
		lastDetail[what] = entry.Detail
		if seen && detail == entry.Detail && strings.HasSuffix(string(entry.Deed), "-probe") && !b.cited[entry.At.Seq] {
			continue
		}
		e := b.event(entry.At, "journal", strings.TrimSpace(what+" "+entry.Detail))
		e.Lane = journalLane[entry.Container]
		events = append(events, e)
	}
	sortEvents(events)
	s.Events = events
	return s
}

func about(pod *history.Pod) string {
	last, ok := pod.States.Last()
	if !ok {
		return "never seen in the API"
	}
	var parts []string
	if last.Spec.NodeName != "" {
		parts = append(parts, "on "+last.Spec.NodeName)
	}
	if p := last.Spec.Priority; p != nil && *p != 0 {
		parts = append(parts, fmt.Sprintf("priority %d", *p))
	}
	if last.Spec.RestartPolicy != "" {
		parts = append(parts, "restartPolicy "+string(last.Spec.RestartPolicy))
	}
	return strings.Join(parts, ", ")
}

func podFields(s history.State) fields {
	var f fields
	f.add("phase", string(s.Status.Phase))
	f.add("reason", s.Status.Reason)
	f.add("message", s.Status.Message)
	f.add("node", s.Spec.NodeName)
	f.add("IP", s.Status.PodIP)
	f.add("nominated node", s.Status.NominatedNodeName)
	f.addQuietly("QoS class", string(s.Status.QOSClass))
	if s.Status.StartTime != nil {
		f.addQuietly("startTime", s.Status.StartTime.UTC().Format(time.TimeOnly))
	}
	switch {
	case s.Deleted:
		f.add("deletion", "done")
	case s.DeletionTimestamp != nil:
		f.add("deletion", "requested")
	}
	f.count("generation", s.Generation)
	f.count("observedGeneration", s.Status.ObservedGeneration)
	for _, c := range s.Status.Conditions {
		value := string(c.Status)
		if c.Reason != "" && (c.Status == v1.ConditionTrue || c.Type == v1.PodScheduled) {
			value += " (" + c.Reason + ")"
		}
		f.add(string(c.Type), value)
	}
	f.add("conditions' generation", conditionGenerations(s.Status.Conditions))
	for _, c := range slices.Concat(s.Spec.InitContainers, s.Spec.Containers) {
		f.addQuietly(c.Name+" image", c.Image)
		for _, name := range slices.Sorted(maps.Keys(c.Resources.Requests)) {
			f.add(fmt.Sprintf("%s %s request", c.Name, name), c.Resources.Requests.Name(name, "").String())
		}
	}
	for _, c := range s.Containers() {
		f.add(c.Name+" state", history.Describe(c.State))
		f.add(c.Name+" ID", shortID(c.ContainerID))
		f.count(c.Name+" restarts", int64(c.RestartCount))
		f.flag(c.Name+" started", c.Started != nil && *c.Started)
		f.flag(c.Name+" ready", c.Ready)
	}
	return f
}

// conditionGenerations gives the newest observedGeneration of any condition, and names those that lag.
func conditionGenerations(conditions []v1.PodCondition) string {
	var newest int64
	for _, c := range conditions {
		newest = max(newest, c.ObservedGeneration)
	}
	if newest == 0 {
		return ""
	}
	text := strconv.FormatInt(newest, 10)
	for _, c := range conditions {
		if c.ObservedGeneration != newest {
			text += fmt.Sprintf(", %s at %d", c.Type, c.ObservedGeneration)
		}
	}
	return text
}

// shortID drops the runtime's prefix from a container ID, and shortens the rest.
func shortID(id string) string {
	return fmt.Sprintf("%.12s", strings.TrimLeft(id[strings.LastIndex(id, ":")+1:], "/"))
}

// Package podorder says in which order a kubelet ends its pods, in a graceful shutdown and under memory pressure.
package podorder

import (
	"cmp"
	"time"

	v1 "k8s.io/api/core/v1"
)

// ShutdownGroup is one entry of a kubelet's shutdownGracePeriodByPodPriority.
type ShutdownGroup struct {
	Priority int32 `json:"priority"`
	Seconds  int64 `json:"shutdownGracePeriodSeconds"`
}

// Stop is a pod's part in a shutdown.
type Stop struct {
	// Group is the index of its group.
	Group int
	// After is the time from the beginning of the shutdown to its SIGTERM, and Grace from then to SIGKILL.
	After, Grace time.Duration
}

// Shutdown returns the stop of each pod, by name, if all of them outlast their grace periods. The groups must be in rising order.
//
// A pod is in the highest group that its priority reaches, or else the lowest. It gets the lesser of
// its own period and its group's. A group begins once the pods of the one before have ended.
func Shutdown(groups []ShutdownGroup, pods []*v1.Pod) map[string]Stop {
	stops := map[string]Stop{}
	var after time.Duration
	for i, group := range groups {
		var longest time.Duration
		for _, pod := range pods {
			if priority := priorityOf(pod); i > 0 && priority < group.Priority || i+1 < len(groups) && priority >= groups[i+1].Priority {
				continue
			}
			own := cmp.Or(pod.Spec.TerminationGracePeriodSeconds, new(int64(v1.DefaultTerminationGracePeriodSeconds)))
			grace := time.Duration(min(*own, group.Seconds)) * time.Second
			stops[pod.Name], longest = Stop{Group: i, After: after, Grace: grace}, max(longest, grace)
		}
		after += longest
	}
	return stops
}

func priorityOf(pod *v1.Pod) int32 {
	return *cmp.Or(pod.Spec.Priority, new(int32))
}

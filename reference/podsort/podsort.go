// Package podsort holds the orders in which a kubelet takes a batch of pods,
// and a measure of how closely an observed order follows an intended one.
//
// Both orders are strict weak orders with ties: the API server stores creation
// times in whole seconds, and nothing orders pods created in the same second.
package podsort

// The candidate kubelet is built with a copy of this package, so it must not
// import any other package of this module.

import (
	"time"

	v1 "k8s.io/api/core/v1"
)

// PodsByCreationTime implements [sort.Interface], oldest pod first. This is
// the stock kubelet's order. A nil pod has the zero time, so it sorts first.
type PodsByCreationTime []*v1.Pod

// Len returns the number of pods.
func (s PodsByCreationTime) Len() int { return len(s) }

// Swap exchanges pods i and j.
func (s PodsByCreationTime) Swap(i, j int) { s[i], s[j] = s[j], s[i] }

// Less reports whether pod i is older than pod j.
func (s PodsByCreationTime) Less(i, j int) bool { return created(s[i]).Before(created(s[j])) }

// PodsByPriority implements [sort.Interface], highest [Priority] first and,
// within a priority, oldest first. This is the order that the proposed feature
// gate PodStartingOrderByPriority selects.
type PodsByPriority []*v1.Pod

// Len returns the number of pods.
func (s PodsByPriority) Len() int { return len(s) }

// Swap exchanges pods i and j.
func (s PodsByPriority) Swap(i, j int) { s[i], s[j] = s[j], s[i] }

// Less reports whether pod i has a higher priority than pod j, or has the same
// priority and is older.
func (s PodsByPriority) Less(i, j int) bool {
	if a, b := Priority(s[i]), Priority(s[j]); a != b {
		return a > b
	}
	return PodsByCreationTime(s).Less(i, j)
}

// Priority returns spec.priority, or 0 if the pod or the field is nil. It does
// not resolve spec.priorityClassName; the API server does that on creation.
func Priority(pod *v1.Pod) int32 {
	if pod == nil || pod.Spec.Priority == nil {
		return 0
	}
	return *pod.Spec.Priority
}

func created(pod *v1.Pod) time.Time {
	if pod == nil {
		return time.Time{}
	}
	return pod.CreationTimestamp.Time
}

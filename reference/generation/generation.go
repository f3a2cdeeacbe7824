// Package generation says which observedGeneration a writer puts in a pod's
// status and in each of its conditions.
//
// The feature gate PodObservedGenerationTracking decides whether a writer
// starts to fill in a field. One that is already filled in is kept up to date
// either way, so that turning the gate off leaves no stale value behind. The
// gate is off by default in Kubernetes 1.33, on in 1.34, and locked on from 1.35.
package generation

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// CalculatePodStatusObservedGeneration returns the status.observedGeneration to
// write for the pod: its metadata.generation if the gate is enabled or the
// field is already non-zero, and otherwise 0. A nil pod gives 0.
func CalculatePodStatusObservedGeneration(pod *v1.Pod, gateEnabled bool) int64 {
	if pod == nil {
		return 0
	}
	return observed(pod.Generation, gateEnabled, pod.Status.ObservedGeneration != 0)
}

// CalculatePodConditionObservedGeneration returns the observedGeneration to
// write in a condition of the given type: generation if the gate is enabled or
// the status has a condition of that type with a non-zero value, and otherwise
// 0. A nil status gives 0 even with the gate enabled.
func CalculatePodConditionObservedGeneration(status *v1.PodStatus, generation int64, conditionType v1.PodConditionType, gateEnabled bool) int64 {
	if status == nil {
		return 0
	}
	return observed(generation, gateEnabled, slices.ContainsFunc(status.Conditions, func(c v1.PodCondition) bool {
		return c.Type == conditionType && c.ObservedGeneration != 0
	}))
}

func observed(generation int64, gateEnabled, alreadyTracked bool) int64 {
	if !gateEnabled && !alreadyTracked {
		return 0
	}
	return generation
}

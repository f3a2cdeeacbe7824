package podorder

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
)

const systemCriticalPriority = 2_000_000_000

// MemoryUse is a pod, and the bytes of memory that it uses.
type MemoryUse struct {
	Pod   *v1.Pod
	Bytes int64
}

// Eviction returns the names of pods in the order in which lasting memory pressure evicts them. It leaves out critical and static pods.
//
// Pods that use more than their regular containers request come first. Then lower priority comes first, and then more use beyond the request.
func Eviction(uses []MemoryUse) (names []string) {
	uses = slices.DeleteFunc(slices.Clone(uses), func(u MemoryUse) bool {
		_, static := u.Pod.Annotations[v1.MirrorPodAnnotationKey]
		return static || priorityOf(u.Pod) >= systemCriticalPriority
	})
	slices.SortStableFunc(uses, func(a, b MemoryUse) int {
		exceeds := func(u MemoryUse) int64 { return min(max(u.excess(), 0), 1) }
		return cmp.Or(cmp.Compare(exceeds(b), exceeds(a)), cmp.Compare(priorityOf(a.Pod), priorityOf(b.Pod)), cmp.Compare(b.excess(), a.excess()))
	})
	for _, u := range uses {
		names = append(names, u.Pod.Name)
	}
	return names
}

func (u MemoryUse) excess() int64 {
	excess := u.Bytes
	for _, c := range u.Pod.Spec.Containers {
		excess -= c.Resources.Requests.Memory().Value()
	}
	return excess
}

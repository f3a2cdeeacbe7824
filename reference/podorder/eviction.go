package podorder

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/reference/internal/taints"
	"github.com/podproof/podproof/reference/podsort"
)

const systemCriticalPriority = 2_000_000_000

// Use is a pod, and the bytes of memory or disk that it uses.
type Use struct {
	Pod   *v1.Pod
	Bytes int64
}

// Eviction returns the names of pods in the order in which lasting memory pressure evicts them. It leaves out critical and static pods.
//
// Pods that use more than their regular containers request come first. Then lower priority comes first, and then more use beyond the request.
func Eviction(uses []Use) []string { return byExcess(uses, v1.ResourceMemory) }

// DiskEviction is Eviction for disk pressure.
func DiskEviction(uses []Use) []string { return byExcess(uses, v1.ResourceEphemeralStorage) }

// PIDEviction is Eviction for PID pressure. Process IDs have no requests, so only priority counts.
func PIDEviction(uses []Use) []string {
	uses = slices.Clone(uses)
	for i := range uses {
		uses[i].Bytes = 0
	}
	return byExcess(uses, "")
}

func byExcess(uses []Use, name v1.ResourceName) (names []string) {
	uses = slices.DeleteFunc(slices.Clone(uses), func(u Use) bool {
		_, static := u.Pod.Annotations[v1.MirrorPodAnnotationKey]
		return static || priorityOf(u.Pod) >= systemCriticalPriority
	})
	slices.SortStableFunc(uses, func(a, b Use) int {
		exceeds := func(u Use) int64 { return min(max(u.excess(name), 0), 1) }
		return cmp.Or(cmp.Compare(exceeds(b), exceeds(a)), cmp.Compare(priorityOf(a.Pod), priorityOf(b.Pod)), cmp.Compare(b.excess(name), a.excess(name)))
	})
	for _, u := range uses {
		names = append(names, u.Pod.Name)
	}
	return names
}

func (u Use) excess(name v1.ResourceName) int64 {
	excess := u.Bytes
	for _, c := range u.Pod.Spec.Containers {
		excess -= c.Resources.Requests.Name(name, "").Value()
	}
	return excess
}

// AdmittedUnderMemoryPressure reports whether a kubelet with no other pressure admits a pod.
func AdmittedUnderMemoryPressure(pod *v1.Pod) bool {
	taint := v1.Taint{Key: v1.TaintNodeMemoryPressure, Effect: v1.TaintEffectNoSchedule}
	return pod.Status.QOSClass != v1.PodQOSBestEffort || podsort.Priority(pod) >= systemCriticalPriority || taints.Tolerated(taint, pod.Spec.Tolerations)
}

package podorder

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/reference/podsort"
)

// DeferredResizes names pods in the order that a kubelet tries their resizes again, if each asks for more:
// by priority, then Guaranteed pods first, and then the one that has waited longest.
func DeferredResizes(pods []*v1.Pod) (names []string) {
	class := func(p *v1.Pod) int { return slices.Index([]v1.PodQOSClass{v1.PodQOSGuaranteed}, p.Status.QOSClass) }
	since := func(p *v1.Pod) (at time.Time) {
		if i := slices.IndexFunc(p.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == v1.PodResizePending }); i >= 0 {
			at = p.Status.Conditions[i].LastTransitionTime.Time
		}
		return at
	}
	for _, p := range slices.SortedStableFunc(slices.Values(pods), func(a, b *v1.Pod) int {
		return cmp.Or(cmp.Compare(podsort.Priority(b), podsort.Priority(a)), class(b)-class(a), since(a).Compare(since(b)))
	}) {
		names = append(names, p.Name)
	}
	return names
}

package lifecycle

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxIdleWrites allows for a new kubelet, and for others who write conditions.
const maxIdleWrites = 3

var statusSettles = Rule{
	ID: StatusSettles, Source: kubeletDocs,
	Claim: "A pod to which nothing happens is not written again and again.",
	Needs: "a second status of a pod",
	Exceptions: []string{
		"Up to three statuses in a row may differ only in the times and the order of their conditions. A fault begins the count again.",
		"Any other difference counts as news, even if the status goes back and forth.",
	},
	CodeOnly: map[string]string{"written-again": "The docs do not say how often a status may be written."},
	status: func(c check, p *pod) {
		if p.was.Phase == "" || equality.Semantic.DeepEqual(p.was, p.status) {
			return // Only its spec or metadata changed.
		}
		if p.idleWrites++; p.node.fault.since(p.wasAt) || !SameButForTimes(p.was, p.status) {
			p.idleWrites = 0
		}
		c.expect(p.idleWrites <= maxIdleWrites, p, nil, "written-again", "had its status written %d times in a row, with no news in it.", p.idleWrites)
	},
}

// SameButForTimes reports whether two statuses differ at most in the times and the order of their conditions.
func SameButForTimes(a, b *v1.PodStatus) bool {
	return equality.Semantic.DeepEqual(withoutTimes(a), withoutTimes(b))
}

func withoutTimes(s *v1.PodStatus) v1.PodStatus {
	bare := *s
	bare.Conditions = slices.SortedFunc(slices.Values(s.Conditions), func(a, b v1.PodCondition) int { return strings.Compare(string(a.Type), string(b.Type)) })
	for i := range bare.Conditions {
		bare.Conditions[i].LastProbeTime, bare.Conditions[i].LastTransitionTime = metav1.Time{}, metav1.Time{}
	}
	return bare
}

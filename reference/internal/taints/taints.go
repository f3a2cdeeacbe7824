// Package taints says which taints a pod tolerates.
package taints

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// Tolerated reports whether one of a pod's tolerations matches a taint.
func Tolerated(taint v1.Taint, tolerations []v1.Toleration) bool {
	return slices.ContainsFunc(tolerations, func(t v1.Toleration) bool {
		return (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == "" || t.Key == taint.Key) && (t.Operator == v1.TolerationOpExists || t.Value == taint.Value)
	})
}

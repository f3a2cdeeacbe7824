package podmove

import (
	"maps"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Clone returns a copy of original with the given name, bound to node and fit
// to be created. It has no labels or owner references, so that no controller
// counts it, and no finalizers, so that it can always be deleted again.
//
// It copies the live pod and not the owner's template, which may have changed
// since. The service account token volume stays: admission recognises it and
// adds no second one, and the kubelet fills it for the new pod.
func Clone(original *v1.Pod, name, node string) *v1.Pod {
	clone := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:         name,
			GenerateName: original.GenerateName,
			Namespace:    original.Namespace,
			Annotations:  maps.Clone(original.Annotations),
		},
		Spec: *original.Spec.DeepCopy(),
	}
	clone.Spec.NodeName = node
	// The API server accepts none on a new pod.
	clone.Spec.EphemeralContainers = nil
	// Admission derives these from the PriorityClass and the RuntimeClass, and
	// rejects a pod that brings values it would no longer choose.
	clone.Spec.Priority = nil
	clone.Spec.PreemptionPolicy = nil
	clone.Spec.Overhead = nil
	return clone
}

// AdoptionLabels returns the labels that make the owner of original adopt its
// clone: all of the original's, except the zone and region, which admission
// copies from a pod's own node.
func AdoptionLabels(original *v1.Pod) map[string]string {
	labels := maps.Clone(original.Labels)
	delete(labels, v1.LabelTopologyZone)
	delete(labels, v1.LabelTopologyRegion)
	return labels
}

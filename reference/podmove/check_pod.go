package podmove

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// Each check returns a reason to refuse, or "" if it has none.

func checkState(pod *v1.Pod, node string) string {
	switch {
	case node == "":
		return "no node to move it to was named"
	case pod.DeletionTimestamp != nil:
		return "it is being deleted"
	case pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed:
		return fmt.Sprintf("it has finished, with phase %s", pod.Status.Phase)
	case pod.Spec.NodeName == "":
		return "it is not on any node yet"
	case pod.Spec.NodeName == node:
		return fmt.Sprintf("it is on node %s already", node)
	}
	return ""
}

// checkClaims finds what a clone cannot have, because it bypasses the
// scheduler and runs beside the original.
func checkClaims(pod *v1.Pod) string {
	for _, volume := range pod.Spec.Volumes {
		switch {
		case volume.PersistentVolumeClaim != nil:
			return fmt.Sprintf("volume %s is a PersistentVolumeClaim, which may not be safe to use from two nodes", volume.Name)
		case volume.Ephemeral != nil:
			return fmt.Sprintf("volume %s is an ephemeral claim, which may need the scheduler to provision it", volume.Name)
		}
	}
	switch {
	case len(pod.Spec.ResourceClaims) > 0 || pod.Status.ExtendedResourceClaimStatus != nil:
		return "it uses a ResourceClaim, which only the scheduler can allocate"
	case pod.Spec.SchedulingGroup != nil:
		return "it belongs to a scheduling group, which the scheduler places as a whole"
	}
	return ""
}

// checkEnvironment finds variables that would stay empty in a clone, whose
// containers start before it has its labels.
func checkEnvironment(pod *v1.Pod) string {
	withheld := AdoptionLabels(pod)
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, variable := range container.Env {
			if key := labelReadBy(variable); withheld[key] != "" {
				return fmt.Sprintf("container %s reads label %s into $%s, and a clone starts without labels",
					container.Name, key, variable.Name)
			}
		}
	}
	return ""
}

func labelReadBy(variable v1.EnvVar) string {
	if variable.ValueFrom == nil || variable.ValueFrom.FieldRef == nil {
		return ""
	}
	rest, ok := strings.CutPrefix(variable.ValueFrom.FieldRef.FieldPath, "metadata.labels['")
	if !ok {
		return ""
	}
	return strings.TrimSuffix(rest, "']")
}

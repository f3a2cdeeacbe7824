package podmove

import (
	"cmp"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func checkOwner(r Request) (owner Owner, reason string) {
	ref := metav1.GetControllerOf(r.Pod)
	switch {
	case ref == nil:
		return "", "it has no owner to adopt a clone"
	case refersTo(ref, "apps/v1", ReplicaSet):
		return checkReplicaSet(r, ref)
	case refersTo(ref, "v1", ReplicationController):
		return ReplicationController, checkReplicationController(r, ref)
	}
	return "", fmt.Sprintf("its owner is %s (%s), and only a ReplicaSet or a ReplicationController takes a clone for a replica",
		describe(ref), ref.APIVersion)
}

func checkReplicaSet(r Request, ref *metav1.OwnerReference) (owner Owner, reason string) {
	rs := r.ReplicaSet
	if rs == nil || !isLive(rs, ref) {
		return "", gone(ref)
	}
	reason = cmp.Or(checkTemplate(ref, &rs.Spec.Template), checkSelector(ref, rs.Spec.Selector, r.Pod))
	switch parent := metav1.GetControllerOf(rs); {
	case parent == nil:
		return ReplicaSet, reason
	case refersTo(parent, "apps/v1", Deployment):
		return Deployment, cmp.Or(reason, checkDeployment(r, parent))
	default:
		return "", unpausable(ref, parent)
	}
}

func checkReplicationController(r Request, ref *metav1.OwnerReference) string {
	rc := r.ReplicationController
	if rc == nil || !isLive(rc, ref) {
		return gone(ref)
	}
	if parent := metav1.GetControllerOf(rc); parent != nil {
		return unpausable(ref, parent)
	}
	selector := &metav1.LabelSelector{MatchLabels: rc.Spec.Selector}
	return cmp.Or(checkTemplate(ref, rc.Spec.Template), checkSelector(ref, selector, r.Pod))
}

func checkTemplate(ref *metav1.OwnerReference, template *v1.PodTemplateSpec) string {
	switch {
	case template == nil:
		return describe(ref) + " has no pod template"
	case template.Spec.NodeName != "":
		return fmt.Sprintf("the template of %s sets nodeName, so its replacements would run without a scheduler", describe(ref))
	case template.Spec.SchedulerName == InvalidScheduler:
		return fmt.Sprintf("the template of %s already asks for scheduler %s", describe(ref), InvalidScheduler)
	}
	return ""
}

func checkSelector(ref *metav1.OwnerReference, written *metav1.LabelSelector, pod *v1.Pod) string {
	selector, err := metav1.LabelSelectorAsSelector(written)
	switch {
	case err != nil:
		return fmt.Sprintf("the selector of %s is invalid: %v", describe(ref), err)
	case selector.Matches(labels.Set{}):
		return describe(ref) + " selects pods without labels, so it would adopt the clone too early"
	case !selector.Matches(labels.Set(AdoptionLabels(pod))):
		return describe(ref) + " would not select the clone"
	}
	return ""
}

// checkDeployment tells a rollout from the templates and the ReplicaSets,
// because the Deployment's status lags behind both.
func checkDeployment(r Request, ref *metav1.OwnerReference) string {
	if r.Deployment == nil || !isLive(r.Deployment, ref) {
		return gone(ref)
	}
	if !equality.Semantic.DeepEqual(unhashed(&r.Deployment.Spec.Template), unhashed(&r.ReplicaSet.Spec.Template)) {
		return fmt.Sprintf("%s is in a rollout: ReplicaSet %s is not its current revision", describe(ref), r.ReplicaSet.Name)
	}
	for i := range r.Revisions {
		other := &r.Revisions[i]
		if other.UID != r.ReplicaSet.UID && metav1.IsControlledBy(other, r.Deployment) && hasReplicas(other) {
			return fmt.Sprintf("%s is in a rollout: ReplicaSet %s still has replicas", describe(ref), other.Name)
		}
	}
	return ""
}

func unhashed(template *v1.PodTemplateSpec) *v1.PodTemplateSpec {
	template = template.DeepCopy()
	delete(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	return template
}

func hasReplicas(rs *appsv1.ReplicaSet) bool {
	return rs.Spec.Replicas == nil || *rs.Spec.Replicas > 0 || rs.Status.Replicas > 0
}

func refersTo(ref *metav1.OwnerReference, apiVersion string, kind Owner) bool {
	return ref.APIVersion == apiVersion && ref.Kind == string(kind)
}

func isLive(object metav1.Object, ref *metav1.OwnerReference) bool {
	return object.GetUID() == ref.UID && object.GetDeletionTimestamp() == nil
}

func describe(ref *metav1.OwnerReference) string {
	return ref.Kind + " " + ref.Name
}

func gone(ref *metav1.OwnerReference) string {
	return describe(ref) + " is gone or being deleted"
}

func unpausable(ref, parent *metav1.OwnerReference) string {
	return fmt.Sprintf("%s is controlled by %s, which a move cannot pause", describe(ref), describe(parent))
}

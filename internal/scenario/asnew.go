package scenario

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// asNew takes from an object what ties it to the cluster that it came from.
func (in *Input) asNew(o Object) {
	meta := metav1.ObjectMeta{Name: o.GetName(), Labels: o.GetLabels(), Annotations: o.GetAnnotations()}
	if meta.Name == "" && o.GetGenerateName() != "" {
		meta.Name = fmt.Sprint(o.GetGenerateName(), len(in.sources))
	}
	delete(meta.Annotations, v1.MirrorPodAnnotationKey)
	*o.Manifest.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta) = meta

	switch m := o.Manifest.(type) {
	case *batchv1.Job:
		if m.Spec.ManualSelector == nil || !*m.Spec.ManualSelector {
			m.Spec.Selector = nil
			for _, label := range []string{batchv1.ControllerUidLabel, batchv1.JobNameLabel} {
				for _, labels := range []map[string]string{m.Labels, m.Spec.Template.Labels} {
					delete(labels, label)
					delete(labels, strings.TrimPrefix(label, "batch.kubernetes.io/"))
				}
			}
		}
	case *appsv1.StatefulSet:
		for _, claim := range m.Spec.VolumeClaimTemplates {
			in.notice("The claim %q of StatefulSet %q is an emptyDir here, which lasts as long as its pod.", claim.Name, m.Name)
			m.Spec.Template.Spec.Volumes = append(m.Spec.Template.Spec.Volumes, v1.Volume{Name: claim.Name, VolumeSource: v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}})
		}
		m.Spec.VolumeClaimTemplates = nil
	}

	if spec, _ := o.PodSpec(); spec != nil {
		if account := spec.ServiceAccountName; account != "" && account != "default" {
			in.notice("%s %q runs under the default service account here, and not %q.", o.Kind(), o.GetName(), account)
		}
		if spec.ServiceAccountName+spec.DeprecatedServiceAccount != "" {
			spec.ServiceAccountName, spec.DeprecatedServiceAccount = "default", ""
		}
		spec.NodeName, spec.EphemeralContainers, spec.SchedulingGates = "", nil, nil
		if o.Pod() != nil && pinnedByName(spec.Affinity) {
			spec.Affinity.NodeAffinity = nil
		}
	}
}

// pinnedByName reports whether an affinity is the one that a DaemonSet gives its pods.
func pinnedByName(a *v1.Affinity) bool {
	if a == nil || a.NodeAffinity == nil || a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return false
	}
	terms := a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	return len(terms) == 1 && len(terms[0].MatchFields) > 0
}

package scenario

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// serversAnnotation matches what a cluster writes on an object, and would take as true of a new one. It also matches what would have a real DNS name lead here.
var serversAnnotation = regexp.MustCompile(`^(kubernetes\.io/(config\.mirror|service-account\.uid)|(pv|volume|volume\.beta|external-dns\.alpha)\.kubernetes\.io/.*|kubectl\.kubernetes\.io/last-applied-configuration)$`)

// asNew takes from an object what ties it to the cluster that it came from. Its namespace stays until Into.
func (in *Input) asNew(o Object) {
	if o.GetName() == "" && o.GetGenerateName() != "" {
		o.SetName(fmt.Sprint(o.GetGenerateName(), len(in.sources)))
	}
	meta := metav1.ObjectMeta{Name: o.GetName(), Namespace: o.GetNamespace(), Labels: o.GetLabels(), Annotations: o.GetAnnotations()}
	maps.DeleteFunc(meta.Annotations, func(key, _ string) bool { return serversAnnotation.MatchString(key) })
	if other, is := o.Manifest.(*unstructured.Unstructured); is {
		delete(other.Object, "metadata")
		other.SetName(meta.Name)
		other.SetNamespace(meta.Namespace)
		other.SetLabels(meta.Labels)
		other.SetAnnotations(meta.Annotations)
		return
	}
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
	case *v1.Service:
		in.keepInside(m)
	}
	for _, claim := range o.Claims() {
		// These would bind it to a volume that holds someone's data.
		claim.VolumeName, claim.Selector = "", nil
	}

	if spec, _ := o.PodSpec(); spec != nil {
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

func reachesOutside(s *v1.Service) bool {
	return s.Spec.Type == v1.ServiceTypeNodePort || s.Spec.Type == v1.ServiceTypeLoadBalancer || len(s.Spec.ExternalIPs) > 0
}

// keepInside leaves a Service no address but one that the cluster picks.
func (in *Input) keepInside(s *v1.Service) {
	spec := &s.Spec
	if reachesOutside(s) {
		in.notice("Service %q has only a cluster IP here: no node port, load balancer or external IP.", s.Name)
		*spec = v1.ServiceSpec{
			Ports: spec.Ports, Selector: spec.Selector, SessionAffinity: spec.SessionAffinity, SessionAffinityConfig: spec.SessionAffinityConfig,
			PublishNotReadyAddresses: spec.PublishNotReadyAddresses, InternalTrafficPolicy: spec.InternalTrafficPolicy, TrafficDistribution: spec.TrafficDistribution,
		}
		for i := range spec.Ports {
			spec.Ports[i].NodePort = 0
		}
	}
	if spec.ClusterIPs = []string{spec.ClusterIP}; spec.ClusterIP != v1.ClusterIPNone {
		spec.ClusterIP, spec.ClusterIPs = "", nil
	}
}

// startCronJobs runs each once if nothing else makes a pod, since the schedule may be for the night.
func (in *Input) startCronJobs() {
	if slices.ContainsFunc(in.AllObjects(), func(o Object) bool { return o.Containers() != nil && o.Kind() != "CronJob" }) {
		return
	}
	for _, o := range in.Objects {
		if cron, is := o.Manifest.(*batchv1.CronJob); is {
			job := &batchv1.Job{
				TypeMeta:   metav1.TypeMeta{APIVersion: cron.APIVersion, Kind: "Job"},
				ObjectMeta: metav1.ObjectMeta{Name: cron.Name + "-now", Namespace: cron.Namespace}, Spec: *cron.Spec.JobTemplate.Spec.DeepCopy(),
			}
			in.Objects = append(in.Objects, Object{job})
			in.notice("%s also runs once at the start, as Job %q, since nothing else makes a pod.", o, job.Name)
		}
	}
}

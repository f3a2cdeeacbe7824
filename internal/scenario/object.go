package scenario

import (
	"encoding/json"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/registry/apps/daemonset"
	"k8s.io/kubernetes/pkg/registry/apps/deployment"
	"k8s.io/kubernetes/pkg/registry/apps/replicaset"
	"k8s.io/kubernetes/pkg/registry/apps/statefulset"
	"k8s.io/kubernetes/pkg/registry/batch/cronjob"
	"k8s.io/kubernetes/pkg/registry/batch/job"
	"k8s.io/kubernetes/pkg/registry/core/configmap"
	"k8s.io/kubernetes/pkg/registry/core/persistentvolumeclaim"
	"k8s.io/kubernetes/pkg/registry/core/pod"
	"k8s.io/kubernetes/pkg/registry/core/replicationcontroller"
	"k8s.io/kubernetes/pkg/registry/core/secret"
	"k8s.io/kubernetes/pkg/registry/core/service"
	"k8s.io/kubernetes/pkg/registry/core/serviceaccount"
	"k8s.io/kubernetes/pkg/registry/policy/poddisruptionbudget"
	"k8s.io/kubernetes/pkg/registry/scheduling/priorityclass"
	"k8s.io/utils/ptr"
)

// Manifest is a Kubernetes object.
type Manifest interface {
	runtime.Object
	metav1.Object
}

// Object is a manifest. One of a kind that podproof does not know is an *unstructured.Unstructured.
type Object struct{ Manifest }

// knownKind says in which version such objects are, how to make an empty one, and how the API server checks one.
type knownKind struct {
	resource schema.GroupVersionResource
	empty    func() Manifest
	strategy rest.RESTCreateStrategy
}

func known[T any, P interface {
	*T
	Manifest
}](version schema.GroupVersion, resource string, strategy rest.RESTCreateStrategy) knownKind {
	return knownKind{version.WithResource(resource), func() Manifest { return P(new(T)) }, strategy}
}

var kinds = map[string]knownKind{
	"Pod":                   known[v1.Pod](v1.SchemeGroupVersion, "pods", pod.Strategy),
	"ReplicationController": known[v1.ReplicationController](v1.SchemeGroupVersion, "replicationcontrollers", replicationcontroller.Strategy),
	"ConfigMap":             known[v1.ConfigMap](v1.SchemeGroupVersion, "configmaps", configmap.Strategy),
	"Secret":                known[v1.Secret](v1.SchemeGroupVersion, "secrets", secret.Strategy),
	"Service":               known[v1.Service](v1.SchemeGroupVersion, "services", service.Strategy),
	"ServiceAccount":        known[v1.ServiceAccount](v1.SchemeGroupVersion, "serviceaccounts", serviceaccount.Strategy),
	"PersistentVolumeClaim": known[v1.PersistentVolumeClaim](v1.SchemeGroupVersion, "persistentvolumeclaims", persistentvolumeclaim.Strategy),
	"Deployment":            known[appsv1.Deployment](appsv1.SchemeGroupVersion, "deployments", deployment.Strategy),
	"ReplicaSet":            known[appsv1.ReplicaSet](appsv1.SchemeGroupVersion, "replicasets", replicaset.Strategy),
	"DaemonSet":             known[appsv1.DaemonSet](appsv1.SchemeGroupVersion, "daemonsets", daemonset.Strategy),
	"StatefulSet":           known[appsv1.StatefulSet](appsv1.SchemeGroupVersion, "statefulsets", statefulset.Strategy),
	"Job":                   known[batchv1.Job](batchv1.SchemeGroupVersion, "jobs", job.Strategy),
	"CronJob":               known[batchv1.CronJob](batchv1.SchemeGroupVersion, "cronjobs", cronjob.Strategy),
	"PodDisruptionBudget":   known[policyv1.PodDisruptionBudget](policyv1.SchemeGroupVersion, "poddisruptionbudgets", poddisruptionbudget.Strategy),
	"PriorityClass":         known[schedulingv1.PriorityClass](schedulingv1.SchemeGroupVersion, "priorityclasses", priorityclass.Strategy),
}

// Resource returns where the objects of a kind live, if podproof knows the kind.
func Resource(kind string) (schema.GroupVersionResource, bool) {
	k, found := kinds[kind]
	return k.resource, found
}

// Known reports whether podproof knows the object's kind, and so has checked it.
func (o Object) Known() bool {
	_, other := o.Manifest.(*unstructured.Unstructured)
	return !other
}

// Kind returns the object's kind. Another API's kind that has the name of a known one gets its group too.
func (o Object) Kind() string {
	gvk := o.GetObjectKind().GroupVersionKind()
	if _, taken := kinds[gvk.Kind]; taken && !o.Known() {
		return gvk.GroupKind().String()
	}
	return gvk.Kind
}

// String names the object for people.
func (o Object) String() string { return fmt.Sprintf("%s %q", o.Kind(), o.GetName()) }

// Replicas returns how many pods the object keeps on one node. A CronJob keeps none.
func (o Object) Replicas() int {
	var count *int32
	switch m := o.Manifest.(type) {
	case *appsv1.Deployment:
		count = m.Spec.Replicas
	case *appsv1.ReplicaSet:
		count = m.Spec.Replicas
	case *appsv1.StatefulSet:
		count = m.Spec.Replicas
	case *v1.ReplicationController:
		count = m.Spec.Replicas
	case *batchv1.Job:
		if ptr.Deref(m.Spec.Suspend, false) {
			return 0
		}
	case *batchv1.CronJob:
		return 0
	}
	return int(ptr.Deref(count, 1))
}

// Claims returns the specs of the claims that the object is, or has templates for.
func (o Object) Claims() (all []*v1.PersistentVolumeClaimSpec) {
	switch m := o.Manifest.(type) {
	case *v1.PersistentVolumeClaim:
		return append(all, &m.Spec)
	case *appsv1.StatefulSet:
		for i := range m.Spec.VolumeClaimTemplates {
			all = append(all, &m.Spec.VolumeClaimTemplates[i].Spec)
		}
	}
	if spec, _ := o.PodSpec(); spec != nil {
		for _, v := range spec.Volumes {
			if v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil {
				all = append(all, &v.Ephemeral.VolumeClaimTemplate.Spec)
			}
		}
	}
	return all
}

// Pod returns the object if it is a bare pod, or nil.
func (o Object) Pod() *v1.Pod {
	bare, _ := o.Manifest.(*v1.Pod)
	return bare
}

// PodSpec returns the spec of the object's pods and its path in the object, or nil.
func (o Object) PodSpec() (spec *v1.PodSpec, path string) {
	const template = "spec.template.spec"
	switch m := o.Manifest.(type) {
	case *v1.Pod:
		return &m.Spec, "spec"
	case *appsv1.Deployment:
		return &m.Spec.Template.Spec, template
	case *appsv1.DaemonSet:
		return &m.Spec.Template.Spec, template
	case *appsv1.StatefulSet:
		return &m.Spec.Template.Spec, template
	case *batchv1.Job:
		return &m.Spec.Template.Spec, template
	case *appsv1.ReplicaSet:
		return &m.Spec.Template.Spec, template
	case *v1.ReplicationController:
		if m.Spec.Template != nil {
			return &m.Spec.Template.Spec, template
		}
	case *batchv1.CronJob:
		return &m.Spec.JobTemplate.Spec.Template.Spec, "spec.jobTemplate." + template
	}
	return nil, ""
}

// PodLabels returns the labels of the object's pods.
func (o Object) PodLabels() labels.Set {
	_, path := o.PodSpec()
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(o.Manifest) // It came from JSON.
	found, _, _ := unstructured.NestedStringMap(fields, strings.Split(strings.TrimSuffix(path, "spec")+"metadata.labels", ".")...)
	return found
}

// Container is a container of any kind, with its path in its object.
type Container struct {
	*v1.Container
	Path string
}

// Containers returns the init containers of the object's pods, and then the others.
func (o Object) Containers() (all []Container) {
	spec, path := o.PodSpec()
	if spec == nil {
		return nil
	}
	for i := range spec.InitContainers {
		all = append(all, Container{&spec.InitContainers[i], fmt.Sprintf("%s.initContainers[%d]", path, i)})
	}
	for i := range spec.Containers {
		all = append(all, Container{&spec.Containers[i], fmt.Sprintf("%s.containers[%d]", path, i)})
	}
	return all
}

// Container returns the container of that name, or nil.
func (o Object) Container(name string) *v1.Container {
	for _, c := range o.Containers() {
		if c.Name == name {
			return c.Container
		}
	}
	return nil
}

// MarshalJSON implements json.Marshaler.
func (o Object) MarshalJSON() ([]byte, error) {
	return json.Marshal(o.Manifest)
}

// UnmarshalJSON implements json.Unmarshaler. Loading has checked a user's object by then.
func (o *Object) UnmarshalJSON(content []byte) error {
	var meta metav1.TypeMeta
	err := json.Unmarshal(content, &meta)
	o.Manifest = &unstructured.Unstructured{}
	if k, found := kinds[meta.Kind]; found && k.resource.GroupVersion().String() == meta.APIVersion {
		o.Manifest = k.empty()
	}
	if err == nil {
		err = json.Unmarshal(content, o.Manifest)
	}
	return err
}

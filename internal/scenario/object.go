package scenario

import (
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/registry/apps/daemonset"
	"k8s.io/kubernetes/pkg/registry/apps/deployment"
	"k8s.io/kubernetes/pkg/registry/apps/statefulset"
	"k8s.io/kubernetes/pkg/registry/batch/job"
	"k8s.io/kubernetes/pkg/registry/core/configmap"
	"k8s.io/kubernetes/pkg/registry/core/pod"
	"k8s.io/kubernetes/pkg/registry/scheduling/priorityclass"
)

// Manifest is a Kubernetes object.
type Manifest interface {
	runtime.Object
	metav1.Object
}

// Object is a manifest of one of the kinds that can be tried.
type Object struct{ Manifest }

// kinds holds, by kind, where such objects live, how to make an empty one, and how the API server checks one.
var kinds = map[string]struct {
	resource schema.GroupVersionResource
	empty    func() Manifest
	strategy rest.RESTCreateStrategy
}{
	"Pod":           {v1.SchemeGroupVersion.WithResource("pods"), func() Manifest { return &v1.Pod{} }, pod.Strategy},
	"ConfigMap":     {v1.SchemeGroupVersion.WithResource("configmaps"), func() Manifest { return &v1.ConfigMap{} }, configmap.Strategy},
	"Deployment":    {appsv1.SchemeGroupVersion.WithResource("deployments"), func() Manifest { return &appsv1.Deployment{} }, deployment.Strategy},
	"DaemonSet":     {appsv1.SchemeGroupVersion.WithResource("daemonsets"), func() Manifest { return &appsv1.DaemonSet{} }, daemonset.Strategy},
	"StatefulSet":   {appsv1.SchemeGroupVersion.WithResource("statefulsets"), func() Manifest { return &appsv1.StatefulSet{} }, statefulset.Strategy},
	"Job":           {batchv1.SchemeGroupVersion.WithResource("jobs"), func() Manifest { return &batchv1.Job{} }, job.Strategy},
	"PriorityClass": {schedulingv1.SchemeGroupVersion.WithResource("priorityclasses"), func() Manifest { return &schedulingv1.PriorityClass{} }, priorityclass.Strategy},
}

// Resource returns where the objects of a kind live.
func Resource(kind string) schema.GroupVersionResource {
	return kinds[kind].resource
}

// Kind returns the object's kind.
func (o Object) Kind() string {
	return o.GetObjectKind().GroupVersionKind().Kind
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
	}
	return nil, ""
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
	decoded, err := runtime.Decode(legacyscheme.Codecs.UniversalDeserializer(), content)
	o.Manifest, _ = decoded.(Manifest)
	return err
}

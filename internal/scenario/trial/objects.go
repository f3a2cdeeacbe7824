package trial

import (
	"cmp"
	"context"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/scenario"
)

// objects is a dynamic client as framework.CreateOwner takes it.
type objects struct{ dynamic.ResourceInterface }

func (c objects) Create(ctx context.Context, o *unstructured.Unstructured, options metav1.CreateOptions) (*unstructured.Unstructured, error) {
	// An older release would otherwise drop the fields that it lacks, and something else be tried.
	options.FieldValidation = metav1.FieldValidationStrict
	return c.ResourceInterface.Create(ctx, o, options)
}

func (c objects) Delete(ctx context.Context, name string, options metav1.DeleteOptions) error {
	return c.ResourceInterface.Delete(ctx, name, options)
}

func (t *trial) objects(kind string) objects {
	return objects{dynamic.NewForConfigOrDie(t.Config).Resource(scenario.Resource(cmp.Or(kind, "Pod"))).Namespace(t.Namespace)}
}

func (t *trial) create(ctx context.Context, o scenario.Object) {
	t.flushed = false
	if class, ok := o.Manifest.(*schedulingv1.PriorityClass); ok {
		if !strings.HasPrefix(class.Name, "system-") { // Every cluster has those.
			t.AddPriorityClass(ctx, class)
		}
		return
	}
	if spec, _ := o.PodSpec(); spec != nil {
		t.adopt(ctx, o, spec)
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o.Manifest)
	framework.Must(err)
	delete(fields, "status")
	object := &unstructured.Unstructured{Object: fields}
	switch {
	case o.Pod() != nil:
		// The clean-up of pods waits until the kubelet has stopped them.
		_, err = t.objects(o.Kind()).Create(ctx, object, metav1.CreateOptions{})
		framework.Must(err)
	case o.Kind() != "ConfigMap" || o.GetName() != "kube-root-ca.crt": // Every namespace has its own.
		framework.CreateOwner(ctx, t.Run, t.objects(o.Kind()), object)
	}
}

// adopt fits a pod's spec to this namespace and this node.
func (t *trial) adopt(ctx context.Context, o scenario.Object, spec *v1.PodSpec) {
	for i, c := range o.Containers() {
		if c.Image == scenario.ScriptedImage {
			isSidecar := c.RestartPolicy != nil && *c.RestartPolicy == v1.ContainerRestartPolicyAlways
			scenario.Realize(c.Container, i < len(spec.InitContainers) && !isSidecar)
		}
	}
	if class, found := t.scenario.Find("PriorityClass", classOf(t.scenario, spec)); found && !strings.HasPrefix(class.GetName(), "system-") {
		spec.PriorityClassName = t.AddPriorityClass(ctx, class.Manifest.(*schedulingv1.PriorityClass))
	}
	t.renameKeys(spec)
	pod := workload.From(&v1.Pod{Spec: *spec})
	if _, pinned := spec.NodeSelector[v1.LabelHostname]; pinned || o.Pod() == nil {
		pod.ScheduledTo(t.Node().Name)
	}
	if o.Pod() != nil {
		pod.On(t.Node().Name)
	}
	built := t.Build(pod)
	t.MindPreemption(ctx, built)
	*spec = built.Spec
}

// classOf returns the class that a pod names, or else the scenario's default, or "".
func classOf(s scenario.Scenario, spec *v1.PodSpec) string {
	for _, o := range s.Objects {
		if class, ok := o.Manifest.(*schedulingv1.PriorityClass); ok && class.GlobalDefault && spec.PriorityClassName == "" {
			return class.Name
		}
	}
	return spec.PriorityClassName
}

// renameKeys gives the labels and taints that steps set the keys that they have on the node.
func (t *trial) renameKeys(spec *v1.PodSpec) {
	rename := func(key string) string {
		if slices.ContainsFunc(t.scenario.Steps, func(s scenario.Step) bool {
			_, labelled := s.Label[key]
			return labelled || s.Taint != nil && s.Taint.Key == key
		}) {
			return t.Node().Key(key)
		}
		return key
	}
	selector := map[string]string{}
	for key, value := range spec.NodeSelector {
		selector[rename(key)] = value
	}
	spec.NodeSelector = selector
	for i := range spec.Tolerations {
		spec.Tolerations[i].Key = rename(spec.Tolerations[i].Key)
	}
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			for i := range term.MatchExpressions {
				term.MatchExpressions[i].Key = rename(term.MatchExpressions[i].Key)
			}
		}
	}
}

package scenario

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/podproof/podproof/internal/base/document"
)

// leftOut says, by kind, why podproof makes no such object on any cluster.
var leftOut = map[string]string{
	"Namespace":                        "all objects go into one namespace of podproof's",
	"PersistentVolume":                 newVolumes,
	"StorageClass":                     newVolumes,
	"ResourceQuota":                    inTheWay,
	"MutatingWebhookConfiguration":     inTheWay,
	"ValidatingWebhookConfiguration":   inTheWay,
	"MutatingAdmissionPolicyBinding":   inTheWay,
	"ValidatingAdmissionPolicyBinding": inTheWay,
	"APIService":                       "a fault would take it down, and no namespace could then be deleted",
	"Node":                             "podproof brings the nodes",
}

const (
	newVolumes = "claims get new, empty volumes from the cluster's own storage class"
	inTheWay   = "it could refuse the pods that podproof adds"
)

func whyLeftOut(d document.Node) string {
	hook := d.At("metadata.annotations").Field("helm.sh/hook").Text()
	if hook != "" && !strings.Contains(hook, "install") {
		return "it is a Helm hook that an installation does not run"
	}
	return leftOut[d.At("kind").Text()]
}

// emptyObject returns an object of a document's kind, to decode it into.
func emptyObject(d document.Node) (Object, error) {
	version := d.At("apiVersion").Text()
	gvk := schema.FromAPIVersionAndKind(version, d.At("kind").Text())
	k, isKnown := kinds[gvk.Kind]
	// The groups of workloads are on every cluster, so what they lack is a mistake.
	ofWorkloads := slices.Contains([]string{"", "apps", "batch"}, gvk.Group)
	o := Object{&unstructured.Unstructured{}}
	switch {
	case !d.IsMapping():
		return Object{}, d.Errorf("this is not a Kubernetes object")
	case gvk.Kind == "":
		return Object{}, d.At("kind").Errorf("it is missing")
	case isKnown && version == k.resource.GroupVersion().String():
		o.Manifest = k.empty()
	case isKnown && (ofWorkloads || gvk.Group == "extensions"):
		return Object{}, d.At("apiVersion").Errorf("a %s has %s, not %q", gvk.Kind, k.resource.GroupVersion(), version)
	case version == "":
		return Object{}, d.At("apiVersion").Errorf("it is missing")
	case ofWorkloads && !scheme.Scheme.Recognizes(gvk):
		return Object{}, d.At("kind").Errorf("%s has no kind %q; the usual kinds are %s, and a file may be one Scenario", version, gvk.Kind, strings.Join(slices.Sorted(maps.Keys(kinds)), ", "))
	}
	o.GetObjectKind().SetGroupVersionKind(gvk)
	return o, nil
}

func checkName(o Object, d document.Node) error {
	if o.GetName() == "" {
		return d.At("metadata.name").Errorf("it is missing")
	}
	return nil
}

// StaysInside reports whether making the object changes nothing outside its namespace. The controller
// of an Ingress or a custom resource may do anything, and a Service's own endpoints may lead anywhere.
func (o Object) StaysInside() bool {
	kind := o.GetObjectKind().GroupVersionKind().GroupKind().String()
	return o.Known() || slices.Contains([]string{
		"LimitRange", "PodDisruptionBudget.policy", "HorizontalPodAutoscaler.autoscaling", "NetworkPolicy.networking.k8s.io",
		"Role.rbac.authorization.k8s.io", "RoleBinding.rbac.authorization.k8s.io",
	}, kind)
}

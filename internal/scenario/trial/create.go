package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"
	storageutil "k8s.io/kubernetes/pkg/apis/storage/util"
	"k8s.io/utils/ptr"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/internal/scenario"
)

// servedLimit bounds the wait for the kind of a CustomResourceDefinition.
const servedLimit = 30 * time.Second

// objects is a dynamic client as framework.CreateOwner takes it.
type objects struct{ dynamic.ResourceInterface }

func (c objects) Create(ctx context.Context, o *unstructured.Unstructured, options metav1.CreateOptions) (*unstructured.Unstructured, error) {
	// An older release would otherwise drop the fields that it lacks, and something else be tried.
	options.FieldValidation = metav1.FieldValidationStrict
	return c.ResourceInterface.Create(ctx, o, options)
}

// Delete leaves to the namespace's own deletion what the user may create and not delete.
func (c objects) Delete(ctx context.Context, name string, options metav1.DeleteOptions) error {
	return utilerrors.FilterOut(c.ResourceInterface.Delete(ctx, name, options), apierrors.IsForbidden)
}

// clientOf fails with a meta.NoKindMatchError if the cluster does not serve an object's kind.
func (t *trial) clientOf(ctx context.Context, o scenario.Object) (client objects, namespaced bool, err error) {
	resource, _ := scenario.Resource(o.Kind())
	namespaced = true
	if gvk := o.GetObjectKind().GroupVersionKind(); !o.Known() {
		var mapping *meta.RESTMapping
		_ = wait.PollUntilContextTimeout(ctx, lookEvery, servedLimit, true, func(context.Context) (bool, error) { // err says why.
			mapping, err = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(t.Client.Discovery())).RESTMapping(gvk.GroupKind(), gvk.Version)
			return err == nil || !slices.Contains(t.defined, gvk.GroupKind().String()), nil
		})
		if err != nil {
			return objects{}, false, err
		}
		resource, namespaced = mapping.Resource, mapping.Scope == meta.RESTScopeNamespace
	}
	all := dynamic.NewForConfigOrDie(t.Config).Resource(resource)
	if !namespaced {
		return objects{all}, false, nil
	}
	return objects{all.Namespace(t.Namespace)}, true, nil
}

// clientFor is for a step that names an object.
func (t *trial) clientFor(ctx context.Context, kind, name string) dynamic.ResourceInterface {
	o, found := t.scenario.Find(cmp.Or(kind, "Pod"), name)
	if !found { // It is a StatefulSet's.
		o.Manifest = &v1.Pod{TypeMeta: metav1.TypeMeta{Kind: "Pod"}}
	}
	if slices.Contains(t.leftOut, o.String()) { // One of that name may be someone else's.
		framework.Must(fmt.Errorf("a step names %s, which was left out", o))
	}
	client, _, err := t.clientOf(ctx, o)
	framework.Must(err)
	return client.ResourceInterface
}

// createAll makes pods last, so that they find at once what they refer to.
func (t *trial) createAll(ctx context.Context) {
	for _, o := range slices.SortedStableFunc(slices.Values(t.scenario.Objects), func(a, b scenario.Object) int { return turnOf(a) - turnOf(b) }) {
		t.create(ctx, o)
	}
}

func turnOf(o scenario.Object) int {
	if o.Containers() != nil {
		return 1
	}
	// A token's Secret needs its account, and a binding its role.
	if slices.Contains([]string{"CustomResourceDefinition", "ServiceAccount", "Role", "ClusterRole"}, o.Kind()) {
		return -1
	}
	return 0
}

func (t *trial) create(ctx context.Context, o scenario.Object) {
	t.flushed = false
	switch class, isClass := o.Manifest.(*schedulingv1.PriorityClass); {
	case isClass && !strings.HasPrefix(class.Name, "system-"): // Every cluster has those.
		t.AddPriorityClass(ctx, class)
	case isClass, o.Kind() == "ConfigMap" && o.GetName() == "kube-root-ca.crt", o.Kind() == "ServiceAccount" && o.GetName() == "default": // So has every namespace.
	case o.Containers() != nil:
		t.createWorkload(ctx, o)
	case !o.StaysInside() && !t.MayMakeAnything:
		t.leaveOut(o, "it may act outside the run's namespace, which takes --allow other-objects")
	default:
		t.createOther(ctx, o)
	}
}

func (t *trial) leaveOut(o scenario.Object, why string) {
	t.leftOut = append(t.leftOut, o.String())
	t.notice("Left out %s: %s.", o, why)
}

func asUnstructured(o scenario.Object) *unstructured.Unstructured {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o.DeepCopyObject())
	framework.Must(err)
	delete(fields, "status")
	return &unstructured.Unstructured{Object: fields}
}

func (t *trial) createWorkload(ctx context.Context, o scenario.Object) {
	t.fitClaims(ctx, o)
	t.adopt(ctx, o)
	client, _, err := t.clientOf(ctx, o)
	framework.Must(err)
	if o.Pod() == nil {
		framework.CreateOwner(ctx, t.Run, client, asUnstructured(o))
		return
	}
	// The clean-up of pods waits until the kubelet has stopped them.
	_, err = client.Create(ctx, asUnstructured(o), metav1.CreateOptions{})
	framework.Must(err)
}

// createOther leaves out, with a notice, what the cluster or the user's permissions rule out and a pod can start without.
func (t *trial) createOther(ctx context.Context, o scenario.Object) {
	t.fitClaims(ctx, o)
	object := asUnstructured(o)
	client, namespaced, err := t.clientOf(ctx, o)
	if err == nil && !namespaced {
		err = t.tieToNamespace(ctx, object)
	}
	if err == nil {
		object, err = framework.TryCreate(ctx, t.Run, client, object)
	}
	switch needed := slices.Contains([]string{"ConfigMap", "Secret", "PersistentVolumeClaim"}, o.Kind()); {
	case meta.IsNoMatchError(err):
		t.leaveOut(o, "the cluster does not serve that kind in "+object.GetAPIVersion())
	case apierrors.IsAlreadyExists(err) && !namespaced:
		t.leaveOut(o, "the cluster has one of that name, which stays as it is")
	case apierrors.IsForbidden(err) && !needed:
		t.leaveOut(o, err.Error())
	case err != nil:
		framework.Must(fmt.Errorf("creating %s: %w", o, err))
	case o.Kind() == "Service":
		t.clusterIPs[o.GetName()], _, _ = unstructured.NestedString(object.Object, "spec", "clusterIP")
	case o.Kind() == "CustomResourceDefinition":
		group, _, _ := unstructured.NestedString(object.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(object.Object, "spec", "names", "kind")
		t.defined = append(t.defined, kind+"."+group)
	}
}

// tieToNamespace has an object that is in no namespace go with the run's, even if podproof is killed.
func (t *trial) tieToNamespace(ctx context.Context, object *unstructured.Unstructured) error {
	found, err := t.Client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + t.Namespace})
	if err != nil || len(found.Items) == 0 {
		return errors.Join(errors.New("the run's namespace was not found"), err)
	}
	object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: t.Namespace, UID: found.Items[0].UID}})
	return nil
}

// fitClaims gives the default class to claims whose own the cluster lacks. A user who may not see the classes gets the claims as written.
func (t *trial) fitClaims(ctx context.Context, o scenario.Object) {
	if o.Claims() == nil {
		return
	}
	classes, err := t.Client.StorageV1().StorageClasses().List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) {
		return
	}
	framework.Must(err)
	unserved := false
	for _, claim := range o.Claims() {
		name := ptr.Deref(claim.StorageClassName, "")
		if slices.ContainsFunc(classes.Items, func(c storagev1.StorageClass) bool { return c.Name == name }) {
			continue
		}
		if claim.StorageClassName, unserved = nil, true; name != "" {
			t.notice("%s gets the default storage class, since the cluster has no %q.", o, name)
		}
	}
	hasDefault := slices.ContainsFunc(classes.Items, func(c storagev1.StorageClass) bool { return storageutil.IsDefaultAnnotation(c.ObjectMeta) })
	if set, is := o.Manifest.(*appsv1.StatefulSet); is && unserved && !hasDefault {
		t.notice("The claims of %s are emptyDirs, which last as long as their pods, since the cluster has no default storage class.", o)
		claimsAsEmptyDirs(set)
	}
}

func claimsAsEmptyDirs(set *appsv1.StatefulSet) {
	spec := &set.Spec.Template.Spec
	for _, claim := range set.Spec.VolumeClaimTemplates {
		spec.Volumes = slices.DeleteFunc(spec.Volumes, func(v v1.Volume) bool { return v.Name == claim.Name })
		spec.Volumes = append(spec.Volumes, v1.Volume{Name: claim.Name, VolumeSource: v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}})
	}
	set.Spec.VolumeClaimTemplates = nil
}

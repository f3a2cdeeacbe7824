package framework

import (
	"context"
	"fmt"
	"slices"

	"github.com/onsi/ginkgo/v2"
	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// OwnerLabel is the label by which an owner made with Template selects its pods.
const OwnerLabel = "podproof.io/owner"

// Client is the part of a typed client that CreateOwner needs.
type Client[T metav1.Object] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Delete(context.Context, string, metav1.DeleteOptions) error
}

// CreateOwner creates an object that makes pods, such as a Deployment, and
// records all such objects from then on.
func CreateOwner[T metav1.Object](ctx context.Context, r *Run, client Client[T], owner T) {
	ginkgo.GinkgoHelper()
	if !r.watchesOwners {
		r.watchesOwners = true
		Must(r.recorder.WatchOwners(ctx, r.Client, r.Namespace))
	}
	create(ctx, r, client, owner)
}

// CreateObject creates an object that makes no pods, and deletes it when the spec ends.
func CreateObject[T metav1.Object](ctx context.Context, r *Run, client Client[T], object T) T {
	ginkgo.GinkgoHelper()
	return create(ctx, r, client, object)
}

func create[T metav1.Object](ctx context.Context, r *Run, client Client[T], object T) T {
	ginkgo.GinkgoHelper()
	created, err := TryCreate(ctx, r, client, object)
	Must(err)
	return created
}

// TryCreate is CreateObject for an object that the cluster may refuse.
func TryCreate[T metav1.Object](ctx context.Context, r *Run, client Client[T], object T) (T, error) {
	ginkgo.By(fmt.Sprintf("Creating %T %s", object, object.GetName()))
	if target.Existing != nil {
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{testbed.RunLabel: target.Existing.Run}))
	}
	created, err := client.Create(ctx, object, metav1.CreateOptions{})
	if err != nil {
		return created, err
	}
	r.onCleanUp(removeObjects, func(ctx context.Context) error {
		err := client.Delete(ctx, object.GetName(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
		return utilerrors.FilterOut(err, apierrors.IsNotFound)
	})
	return created, nil
}

// Template returns a described pod as an owner's template, with OwnerLabel set
// to the pod's name.
func (r *Run) Template(pod *workload.Pod) v1.PodTemplateSpec {
	return v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{OwnerLabel: pod.Name()}}, Spec: r.Build(pod).Spec}
}

// PriorityClass creates a class that only this spec uses, and returns its name.
// It is never a global default.
func (r *Run) PriorityClass(ctx context.Context, value int32) string {
	ginkgo.GinkgoHelper()
	return r.AddPriorityClass(ctx, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("p%d", value)}, Value: value})
}

// AddPriorityClass is PriorityClass for one with the value and preemption policy of another.
func (r *Run) AddPriorityClass(ctx context.Context, like *schedulingv1.PriorityClass) string {
	ginkgo.GinkgoHelper()
	name, value := r.Namespace+"."+like.Name, like.Value
	known := false
	r.View(func(h *history.History) {
		known = slices.ContainsFunc(h.Classes, func(c history.Class) bool { return c.Name == name })
	})
	if known {
		return name
	}
	create(ctx, r, r.Client.SchedulingV1().PriorityClasses(), &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: value, PreemptionPolicy: like.PreemptionPolicy})
	r.recorder.Record(history.Record{Class: &history.Class{Name: name, Value: value}})
	// Admission reads classes from a cache, which may not have this one yet.
	Must(poll(ctx, "pods may use class "+name, func(ctx context.Context) error {
		_, err := r.Pods().Create(ctx, r.Build(workload.New("trial").On("nowhere").Class(name)), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}))
	return name
}

// GhostNode creates a Node object that no kubelet stands behind, and returns its name.
func (r *Run) GhostNode(ctx context.Context) string {
	ginkgo.GinkgoHelper()
	r.require(guarantee.OwnCluster)
	r.risk(guarantee.GhostNode)
	name := r.Namespace + "-ghost"
	create(ctx, r, r.Client.CoreV1().Nodes(), &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1.NodeSpec{Unschedulable: true}})
	return name
}

// DeleteGhostNode deletes a GhostNode, unless a cloud controller has been quicker.
func (r *Run) DeleteGhostNode(ctx context.Context, name string) {
	ginkgo.GinkgoHelper()
	Must(utilerrors.FilterOut(r.Client.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}), apierrors.IsNotFound))
}

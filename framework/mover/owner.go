package mover

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/podproof/podproof/reference/podmove"
)

// ownerRef identifies a ReplicaSet or a ReplicationController.
type ownerRef struct {
	kind            podmove.Owner
	namespace, name string
	uid             types.UID
}

func (r ownerRef) String() string {
	return string(r.kind) + " " + r.namespace + "/" + r.name
}

// ownerRefOf reports false unless the pod's controller is one of the two kinds.
func ownerRefOf(pod *v1.Pod) (ownerRef, bool) {
	ref := metav1.GetControllerOf(pod)
	if ref == nil {
		return ownerRef{}, false
	}
	kind := podmove.Owner(ref.Kind)
	return ownerRef{kind, pod.Namespace, ref.Name, ref.UID}, kind == podmove.ReplicaSet || kind == podmove.ReplicationController
}

// owner is a ReplicaSet, or a ReplicationController in the shape of one. What a move changes has the same path in both.
type owner struct {
	*appsv1.ReplicaSet
	ref ownerRef
	rc  *v1.ReplicationController
}

func fromReplicaSet(rs *appsv1.ReplicaSet) *owner {
	return &owner{ReplicaSet: rs, ref: ownerRef{podmove.ReplicaSet, rs.Namespace, rs.Name, rs.UID}}
}

func fromReplicationController(rc *v1.ReplicationController) *owner {
	rs := &appsv1.ReplicaSet{
		ObjectMeta: rc.ObjectMeta,
		Spec: appsv1.ReplicaSetSpec{
			Replicas: rc.Spec.Replicas, MinReadySeconds: rc.Spec.MinReadySeconds, Selector: &metav1.LabelSelector{MatchLabels: rc.Spec.Selector}, Template: *rc.Spec.Template,
		},
		Status: appsv1.ReplicaSetStatus{Replicas: rc.Status.Replicas, ObservedGeneration: rc.Status.ObservedGeneration},
	}
	for _, c := range rc.Status.Conditions {
		rs.Status.Conditions = append(rs.Status.Conditions, appsv1.ReplicaSetCondition{Type: appsv1.ReplicaSetConditionType(c.Type), Status: c.Status})
	}
	return &owner{rs, ownerRef{podmove.ReplicationController, rc.Namespace, rc.Name, rc.UID}, rc}
}

// observed reports whether the controller has acted on the current spec.
func (o *owner) observed() bool {
	return o.Status.ObservedGeneration >= o.Generation
}

// ownerOf returns nil and no error if the pod has no owner that could be claimed.
func ownerOf(ctx context.Context, client kubernetes.Interface, pod *v1.Pod) (*owner, error) {
	if ref, ok := ownerRefOf(pod); ok {
		return ref.get(ctx, client)
	}
	return nil, nil
}

// get returns nil and no error if the owner is gone, or is being deleted and so adopts nothing.
func (r ownerRef) get(ctx context.Context, client kubernetes.Interface) (*owner, error) {
	o, err := r.getByName(ctx, client)
	if err != nil || o.ref != r || o.DeletionTimestamp != nil {
		return nil, ignoreNotFound(err)
	}
	return o, nil
}

func (r ownerRef) getByName(ctx context.Context, client kubernetes.Interface) (*owner, error) {
	if r.kind == podmove.ReplicaSet {
		rs, err := client.AppsV1().ReplicaSets(r.namespace).Get(ctx, r.name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return fromReplicaSet(rs), nil
	}
	rc, err := client.CoreV1().ReplicationControllers(r.namespace).Get(ctx, r.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return fromReplicationController(rc), nil
}

func (o *owner) patch(ctx context.Context, client kubernetes.Interface, change func()) error {
	if o.rc == nil {
		return apply(ctx, client.AppsV1().ReplicaSets(o.Namespace), o.ReplicaSet, change)
	}
	return apply(ctx, client.CoreV1().ReplicationControllers(o.Namespace), o.ReplicaSet, change)
}

// activePods lists the pods that the owner counts as replicas.
func (o *owner) activePods(ctx context.Context, client kubernetes.Interface) (*v1.PodList, error) {
	pods, err := client.CoreV1().Pods(o.ref.namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(o.Spec.Selector)})
	if err != nil {
		return nil, err
	}
	pods.Items = slices.DeleteFunc(pods.Items, func(pod v1.Pod) bool {
		return !isActive(&pod) || !metav1.IsControlledBy(&pod, o)
	})
	return pods, nil
}

// claimedOwners lists the owners in a namespace that carry a record.
func claimedOwners(ctx context.Context, client kubernetes.Interface, namespace string) ([]*owner, error) {
	sets, err := client.AppsV1().ReplicaSets(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	controllers, err := client.CoreV1().ReplicationControllers(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var owners []*owner
	for i := range sets.Items {
		owners = append(owners, fromReplicaSet(&sets.Items[i]))
	}
	for i := range controllers.Items {
		owners = append(owners, fromReplicationController(&controllers.Items[i]))
	}
	return slices.DeleteFunc(owners, func(o *owner) bool {
		return !o.claimed() || o.DeletionTimestamp != nil
	}), nil
}

// Package daemonfit says whether a DaemonSet's pod fits a node, and why not.
//
// In 2016 the DaemonSet controller decided that itself, and sent a
// FailedPlacement event instead of creating a pod that would not fit. Today it
// always creates the pod, which stays Pending with a FailedScheduling event
// from the scheduler. A [Verdict] gives both accounts.
//
// Only room is modelled: the pod count, resources and host ports. Node
// selectors, affinity, taints and preemption are not.
package daemonfit

import (
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podproof/podproof/reference/internal/ledger"
)

// Model selects which of a node's pods stand in a daemon pod's way. Both models
// count requests and host ports as today's scheduler does.
type Model int

const (
	// Today counts the DaemonSet's own pods like any others, as the scheduler
	// does. A rolling update with maxSurge 0 needs room for only one pod
	// because the controller first deletes the old one.
	Today Model = iota
	// Controller2016 ignores the DaemonSet's own pods.
	Controller2016
)

// Fit says whether one more pod made from the DaemonSet's template fits the
// node. Pods that are bound elsewhere or nowhere, Succeeded and Failed pods, and
// nil entries do not count, so pods can be every pod of the cluster.
//
// An extended resource that the node does not list is insufficient. If the node
// does not list "pods", as every real node does, their number is not limited.
// Neither ds nor node may be nil.
func Fit(ds *appsv1.DaemonSet, node *v1.Node, pods []*v1.Pod, model Model) Verdict {
	held := ledger.New(node.Status.Allocatable)
	for _, pod := range pods {
		if pod == nil || pod.Spec.NodeName != node.Name || ledger.Terminal(pod) {
			continue
		}
		if model == Controller2016 && owns(ds, pod) {
			continue
		}
		held = held.With(ledger.ClaimOf(&pod.Spec))
	}
	claim := ledger.ClaimOf(&ds.Spec.Template.Spec)
	return verdict(node.Name, held.Insufficient(claim), held.Ports.Conflict(claim.Ports))
}

// owns goes by the pod's controller. A pod without one, as every pod was in
// 2016, belongs to the DaemonSet that selects it.
func owns(ds *appsv1.DaemonSet, pod *v1.Pod) bool {
	if pod.Namespace != ds.Namespace {
		return false
	}
	if owner := metav1.GetControllerOf(pod); owner != nil {
		return owner.Kind == "DaemonSet" && owner.Name == ds.Name && owner.UID == ds.UID
	}
	selector, err := metav1.LabelSelectorAsSelector(ds.Spec.Selector)
	return err == nil && !selector.Empty() && selector.Matches(labels.Set(pod.Labels))
}

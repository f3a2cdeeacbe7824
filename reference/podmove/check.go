package podmove

import (
	"cmp"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
)

// Request is a proposed move, with the objects that decide whether it is safe.
// An object that does not exist is left nil.
type Request struct {
	// Pod is the pod to move. It is required.
	Pod *v1.Pod
	// Node names the node to move it to.
	Node string
	// ReplicaSet is the pod's controller, if that is a ReplicaSet.
	ReplicaSet *appsv1.ReplicaSet
	// ReplicationController is the pod's controller, if that is one.
	ReplicationController *v1.ReplicationController
	// Deployment is the controller of ReplicaSet, if that is a Deployment.
	Deployment *appsv1.Deployment
	// Revisions holds the ReplicaSets of Deployment. Any others are ignored.
	Revisions []appsv1.ReplicaSet
}

// Refusal is the error for a move that is not safe to begin. Nothing has been
// changed on the move's behalf.
type Refusal struct {
	// Pod is the pod's namespace and name, joined by a slash.
	Pod string
	// Reason says what stands in the way. It is for people, and may be reworded.
	Reason string
}

// Error names the pod and gives the reason.
func (r *Refusal) Error() string {
	return fmt.Sprintf("refusing to move pod %s: %s", r.Pod, r.Reason)
}

// Check returns the kind of owner to [Plan] for, or a [*Refusal] if the move
// is not safe.
//
// It does not ask whether the pod fits the node. The node's kubelet decides
// that when it meets the clone, before the original is touched.
func Check(r Request) (Owner, error) {
	owner, reason := checkOwner(r)
	reason = cmp.Or(reason, checkState(r.Pod, r.Node), checkClaims(r.Pod), checkEnvironment(r.Pod))
	if reason != "" {
		return "", &Refusal{Pod: r.Pod.Namespace + "/" + r.Pod.Name, Reason: reason}
	}
	return owner, nil
}

// Package restartpolicy says how often work runs: which restart policies a
// controller accepts, when the kubelet restarts a container, and which pods
// outlast the loss of their node.
//
// A proposal of 2015 would have kept finished work from running twice by
// letting ReplicationControllers use OnFailure and Never, and by having the
// node controller keep such pods. Kubernetes chose Jobs instead. Where the two
// differ, a function takes the [Rules] to apply.
//
// Throughout, an empty pod restart policy means Always, its default.
package restartpolicy

import (
	"cmp"

	v1 "k8s.io/api/core/v1"
)

// Rules selects a set of rules.
type Rules int

const (
	// Today is what Kubernetes does.
	Today Rules = iota
	// Proposal2015 is today's rules with the proposal's changes.
	Proposal2015
)

// Allowed reports whether the API server accepts the policy in the pod template
// of an owner of this kind. ReplicationController, ReplicaSet, Deployment,
// DaemonSet and StatefulSet accept only Always; Job and CronJob only OnFailure
// and Never. Under [Proposal2015] a ReplicationController accepts all three.
// Any other kind or policy gives false.
func Allowed(rules Rules, ownerKind string, policy v1.RestartPolicy) bool {
	forever := cmp.Or(policy, v1.RestartPolicyAlways) == v1.RestartPolicyAlways
	finishes := policy == v1.RestartPolicyOnFailure || policy == v1.RestartPolicyNever
	switch ownerKind {
	case "ReplicationController":
		return forever || (finishes && rules == Proposal2015)
	case "ReplicaSet", "Deployment", "DaemonSet", "StatefulSet":
		return forever
	case "Job", "CronJob":
		return finishes
	default:
		return false
	}
}

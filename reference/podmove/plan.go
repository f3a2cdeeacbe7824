// Package podmove describes how to move a pod to a chosen node without its
// owner noticing a loss: which steps to take, what the replacement looks like,
// which pods to clear away afterwards, and when not to try.
//
// Kubernetes cannot rebind a pod, and an owner replaces a deleted pod wherever
// the scheduler likes. So a move starts a clone on the node first, and keeps
// the owner's own replacements from running until the clone has been adopted.
//
// Everything here is a pure function of API objects.
package podmove

// InvalidScheduler names a scheduler that does not exist. Pods that ask for it
// stay Pending, and are the first that an owner deletes when it has too many.
const InvalidScheduler = "podproof-no-such-scheduler"

// Step is one stage of a move.
type Step string

// The steps of a move, in order.
const (
	// StartClone creates the pod that [Clone] returns.
	StartClone Step = "StartClone"
	// AwaitClone waits until the clone is Ready.
	AwaitClone Step = "AwaitClone"
	// PauseDeployment keeps a Deployment from rolling out when the template of
	// its ReplicaSet stops matching its own.
	PauseDeployment Step = "PauseDeployment"
	// DisableScheduler points the owner's template at [InvalidScheduler].
	DisableScheduler Step = "DisableScheduler"
	// DeleteOriginal deletes the pod being moved. It cannot be undone, so from
	// here on an interrupted move is finished instead.
	DeleteOriginal Step = "DeleteOriginal"
	// AdoptClone gives the clone its [AdoptionLabels], so the owner claims it.
	AdoptClone Step = "AdoptClone"
	// RestoreScheduler undoes DisableScheduler.
	RestoreScheduler Step = "RestoreScheduler"
	// DeleteStrays deletes the pods that [NewPendingInvalidPods] selects.
	DeleteStrays Step = "DeleteStrays"
	// ResumeDeployment undoes PauseDeployment. It leaves a Deployment paused
	// if it was so already.
	ResumeDeployment Step = "ResumeDeployment"
)

// Owner is a kind of workload whose pods can be moved.
type Owner string

// The workloads whose pods can be moved.
const (
	// Deployment is a ReplicaSet that a Deployment controls.
	Deployment Owner = "Deployment"
	// ReplicaSet is a ReplicaSet that nothing controls.
	ReplicaSet Owner = "ReplicaSet"
	// ReplicationController is a ReplicationController that nothing controls.
	ReplicationController Owner = "ReplicationController"
)

// Plan returns the steps that move one of the owner's pods, or nil for an
// unknown owner. A step may begin only when the controllers have observed the
// one before it.
func Plan(owner Owner) []Step {
	switch owner {
	case Deployment:
		return []Step{
			StartClone, AwaitClone, PauseDeployment, DisableScheduler, DeleteOriginal,
			AdoptClone, RestoreScheduler, DeleteStrays, ResumeDeployment,
		}
	case ReplicaSet, ReplicationController:
		return []Step{
			StartClone, AwaitClone, DisableScheduler, DeleteOriginal,
			AdoptClone, RestoreScheduler, DeleteStrays,
		}
	default:
		return nil
	}
}

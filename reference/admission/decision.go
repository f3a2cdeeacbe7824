package admission

import (
	"fmt"
	"maps"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/reference/internal/ledger"
	"github.com/podproof/podproof/reference/podsort"
)

// An applicant is a pod that waits for admission.
type applicant struct {
	pod   *v1.Pod
	claim ledger.Claim
	// tier is the same for pods that the order leaves tied.
	tier int
}

// claimOn returns the part of the pod's claim that the node's kubelet checks.
func claimOn(node Node, pod *v1.Pod) ledger.Claim {
	claim := ledger.ClaimOf(&pod.Spec)
	maps.DeleteFunc(claim.Amounts, func(name v1.ResourceName, _ int64) bool {
		_, listed := node.Allocatable[name]
		return !listed && ledger.IsExtended(name)
	})
	return claim
}

// A decision is the kubelet's answer to one pod.
type decision struct {
	// reason is empty if the pod is admitted.
	reason, message string
}

func (d decision) admits() bool { return d.reason == "" }

// decide returns the answers that the kubelet may give to the pod if it comes
// next: admission, or one rejection for each reason that may be named.
func (a applicant) decide(held ledger.Ledger) ([]decision, error) {
	const rejected = "Pod was rejected: "

	lacking := held.Insufficient(a.claim)
	if len(lacking) == 0 {
		if held.Ports.Conflict(a.claim.Ports) {
			return []decision{{"NodePorts", rejected + "Predicate NodePorts failed: node(s) didn't have free ports for the requested pod ports"}}, nil
		}
		return []decision{{}}, nil
	}
	if isCritical(a.pod) {
		return nil, fmt.Errorf("critical pod %q lacks %s: %w", a.pod.Name, lacking[0], ErrPreemption)
	}
	var decisions []decision
	for _, name := range lacking {
		if ledger.Rank(name) == ledger.Rank(lacking[0]) {
			decisions = append(decisions, decision{
				reason: "OutOf" + string(name),
				message: fmt.Sprintf(rejected+"Node didn't have enough resource: %s, requested: %d, used: %d, capacity: %d",
					name, a.claim.Amounts[name], held.Used[name], held.Capacity[name]),
			})
		}
	}
	return decisions, nil
}

func isCritical(pod *v1.Pod) bool {
	const systemCriticalPriority = 2_000_000_000
	source, hasSource := pod.Annotations["kubernetes.io/config.source"]
	_, mirror := pod.Annotations[v1.MirrorPodAnnotationKey]
	return mirror || (hasSource && source != "api") || podsort.Priority(pod) >= systemCriticalPriority
}

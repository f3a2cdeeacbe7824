package admission

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/reference/internal/ledger"
	"github.com/podproof/podproof/reference/podsort"
)

// Order is the order in which a kubelet takes a batch.
type Order int

const (
	// ByCreationTime is the stock kubelet's order, [podsort.PodsByCreationTime].
	ByCreationTime Order = iota
	// ByPriority is the order under the proposed feature gate
	// PodStartingOrderByPriority, [podsort.PodsByPriority].
	ByPriority
)

// Node is a node as its kubelet sees it when a batch arrives.
type Node struct {
	// Allocatable is the node's status.allocatable. Without an entry for
	// "pods", which every real node has, the number of pods is not limited.
	Allocatable v1.ResourceList
	// Pods are already admitted, and keep what they hold. A kubelet that has
	// just started has none: it admits its running pods again, in the batch.
	Pods []*v1.Pod
}

// Rejection is a pod that the kubelet fails without starting it.
type Rejection struct {
	// Pod is the pod that was passed in the batch.
	Pod *v1.Pod
	// Reason is the pod's status.reason: "NodePorts", or "OutOf" followed by a
	// resource name, as in "OutOfcpu".
	Reason string
	// Message is the pod's status.message. The message for a resource quotes
	// the amount in use, which can differ between orders of tied pods that lead
	// to the same outcome; this is the message for one of them.
	Message string
}

// Outcome is one way in which the admission of a batch can end. Both lists are
// in the kubelet's order, with tied pods in the order they were passed in.
type Outcome struct {
	// Admitted are the pods of the batch that the kubelet goes on to run.
	Admitted []*v1.Pod
	// Rejected are the pods of the batch that it fails.
	Rejected []Rejection
}

var (
	// ErrTooManyOrders is wrapped by the error of [Batch] when too many tied
	// pods contend for it to list the outcomes.
	ErrTooManyOrders = errors.New("too many tied pods contend")
	// ErrPreemption is wrapped by the error of [Batch] when a critical pod
	// lacks resources. The kubelet evicts other pods to make room for such a
	// pod, which is not modelled.
	ErrPreemption = errors.New("preemption is not modelled")
)

// Batch returns every distinct outcome of the batch arriving at the node: at
// least one, in a deterministic order. Outcomes are distinct if they differ in
// who is admitted or in the reason for a rejection. There can be several because
// the kubelet takes tied pods in any order, and names any one of the huge page
// sizes and extended resources that a pod lacks.
//
// Of several reasons to reject a pod, the first of these is given: the pod
// count, CPU, memory, ephemeral storage, any other resource, a host port. A
// request for an extended resource that the node does not list is ignored, as
// it may be a resource of the cluster; one listed as 0 is insufficient.
//
// Succeeded and Failed pods hold nothing, and are neither admitted nor
// rejected. No argument is modified.
//
// Tied pods cost nothing unless their order matters. If it does, Batch examines
// at most 20,000 partial outcomes, which is enough for twelve like pods that
// contend for room for some of them, and then returns [ErrTooManyOrders]. It
// returns [ErrPreemption] if a static or system-critical pod could lack
// resources. A nil pod, a pod given twice and an unknown order are errors too.
func Batch(node Node, batch []*v1.Pod, order Order) ([]Outcome, error) {
	if err := checkPods(slices.Concat(node.Pods, batch)); err != nil {
		return nil, err
	}
	held := ledger.New(node.Allocatable)
	for _, pod := range node.Pods {
		if !ledger.Terminal(pod) {
			held = held.With(ledger.ClaimOf(&pod.Spec))
		}
	}
	queue, err := enqueue(node, batch, order)
	if err != nil {
		return nil, err
	}
	return outcomes(queue, held)
}

func checkPods(pods []*v1.Pod) error {
	seen, seenUID := map[*v1.Pod]bool{}, map[types.UID]bool{}
	for _, pod := range pods {
		if pod == nil {
			return errors.New("a pod on the node or in the batch is nil")
		}
		if seen[pod] || (pod.UID != "" && seenUID[pod.UID]) {
			return fmt.Errorf("pod %q is given twice: list it once, on the node or in the batch", pod.Name)
		}
		seen[pod], seenUID[pod.UID] = true, true
	}
	return nil
}

// enqueue sorts the batch's live pods and numbers the runs of tied ones.
func enqueue(node Node, batch []*v1.Pod, order Order) ([]applicant, error) {
	pods := slices.DeleteFunc(slices.Clone(batch), ledger.Terminal)
	var sorter sort.Interface
	switch order {
	case ByCreationTime:
		sorter = podsort.PodsByCreationTime(pods)
	case ByPriority:
		sorter = podsort.PodsByPriority(pods)
	default:
		return nil, fmt.Errorf("unknown order %d", order)
	}
	sort.Stable(sorter)

	queue := make([]applicant, len(pods))
	tier := 0
	for i, pod := range pods {
		if i > 0 && sorter.Less(i-1, i) {
			tier++
		}
		queue[i] = applicant{pod: pod, claim: claimOn(node, pod), tier: tier}
	}
	return queue, nil
}

// SharedPort names a host port that two pods cannot both have, as in 8080/TCP, or is "".
func SharedPort(a, b *v1.Pod) string { return ledger.PortsOf(&a.Spec).Shared(ledger.PortsOf(&b.Spec)) }

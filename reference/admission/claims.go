package admission

import (
	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/reference/internal/ledger"
)

// Requests returns what a pod's spec requests, as the scheduler and the kubelet
// count it. For each resource that is the larger of
//
//   - the sum over its containers and sidecars, and
//   - the most that an init container requests together with the sidecars that
//     start before it,
//
// or else the pod-level request if there is one, plus the pod's overhead.
//
// The pod need not have been through the API server: missing requests are
// filled in from limits as they would be there. A nil pod requests nothing.
func Requests(pod *v1.Pod) v1.ResourceList {
	if pod == nil {
		return v1.ResourceList{}
	}
	return ledger.Requests(&pod.Spec)
}

// PortsConflict reports whether the two pods' specs want the same host port:
// the same number and protocol, on the same host IP or with either on 0.0.0.0,
// which an empty host IP means too.
//
// The ports of containers and sidecars count, and those of plain init
// containers do not. On the host network every container port is a host port.
// The pods' phases and nodes are not looked at. A nil pod wants no port.
func PortsConflict(a, b *v1.Pod) bool {
	return a != nil && b != nil && ledger.PortsOf(&a.Spec).Conflict(ledger.PortsOf(&b.Spec))
}

// Package ledger keeps account of what pods hold on a node. The kubelet and
// the scheduler count alike, so admission and daemonfit share it.
package ledger

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Amounts are resources as Kubernetes compares them: CPU in thousandths and
// the rest in whole units, rounded up.
type Amounts map[v1.ResourceName]int64

func amountsOf(list v1.ResourceList) Amounts {
	amounts := make(Amounts, len(list))
	for name, quantity := range list {
		if name == v1.ResourceCPU {
			amounts[name] = quantity.MilliValue()
		} else {
			amounts[name] = quantity.Value()
		}
	}
	return amounts
}

// Format writes an amount of a resource with its unit.
func Format(name v1.ResourceName, amount int64) string {
	if name == v1.ResourceCPU {
		return resource.NewMilliQuantity(amount, resource.DecimalSI).String()
	}
	return resource.NewQuantity(amount, resource.BinarySI).String()
}

// A Claim is what one pod needs of a node.
type Claim struct {
	// Amounts has the pod's non-zero requests, and 1 of the resource "pods".
	Amounts Amounts
	Ports   Ports
}

// ClaimOf returns the claim of a pod with this spec.
func ClaimOf(spec *v1.PodSpec) Claim {
	amounts := amountsOf(Requests(spec))
	// A pod that asks for none of a resource fits even if it is overcommitted.
	maps.DeleteFunc(amounts, func(_ v1.ResourceName, amount int64) bool { return amount <= 0 })
	amounts[v1.ResourcePods] = 1
	return Claim{Amounts: amounts, Ports: PortsOf(spec)}
}

// Terminal reports whether the pod has finished, and so holds nothing.
func Terminal(pod *v1.Pod) bool {
	return pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed
}

// A Ledger is a node's capacity and the claims granted against it.
type Ledger struct {
	Capacity, Used Amounts
	Ports          Ports
}

// New returns the ledger of an empty node. Every real node states how many
// pods it takes; one that does not is given no limit.
func New(allocatable v1.ResourceList) Ledger {
	capacity := amountsOf(allocatable)
	if _, stated := capacity[v1.ResourcePods]; !stated {
		capacity[v1.ResourcePods] = math.MaxInt64
	}
	return Ledger{Capacity: capacity, Used: Amounts{}}
}

// With returns the ledger with the claim granted, whether or not it fits.
func (l Ledger) With(claim Claim) Ledger {
	used := maps.Clone(l.Used)
	for name, amount := range claim.Amounts {
		used[name] += amount
	}
	return Ledger{Capacity: l.Capacity, Used: used, Ports: append(slices.Clip(l.Ports), claim.Ports...)}
}

// Free returns what is left of a resource; it is negative if overcommitted.
func (l Ledger) Free(name v1.ResourceName) int64 {
	return l.Capacity[name] - l.Used[name]
}

// Insufficient returns the resources of which too little is left for the
// claim, by [Rank] and then by name.
func (l Ledger) Insufficient(claim Claim) []v1.ResourceName {
	var names []v1.ResourceName
	for name, amount := range claim.Amounts {
		if amount > l.Free(name) {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b v1.ResourceName) int {
		return cmp.Or(cmp.Compare(Rank(a), Rank(b)), cmp.Compare(a, b))
	})
	return names
}

// Rank is the position at which Kubernetes checks a resource. Huge pages and
// extended resources share the last one: it checks them in no fixed order.
func Rank(name v1.ResourceName) int {
	first := []v1.ResourceName{v1.ResourcePods, v1.ResourceCPU, v1.ResourceMemory, v1.ResourceEphemeralStorage}
	if i := slices.Index(first, name); i >= 0 {
		return i
	}
	return len(first)
}

// IsExtended reports whether a resource is not one of Kubernetes' own, as a device plugin's is not.
func IsExtended(name v1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), v1.ResourceDefaultNamespacePrefix)
}

// HasExtended reports whether any of the resources is extended.
func (a Amounts) HasExtended() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(a)), IsExtended)
}

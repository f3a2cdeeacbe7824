// Package mutant is a catalogue of small faults, and the Kubernetes builds
// that have them. They measure the suites: each must turn a guarantee to
// violated.
//
// A fault acts only in the namespaces that begin with its prefix. So one cluster
// runs many mutants at once, and in any other namespace it behaves as stock.
package mutant

import (
	"slices"

	"github.com/podproof/podproof/internal/build/sourceedit"
)

// The components that have faults, named as their programs are.
const (
	kubelet           = "kubelet"
	scheduler         = "kube-scheduler"
	controllerManager = "kube-controller-manager"
	apiServer         = "kube-apiserver"
)

// Mutant is one fault, and the spec that must catch it.
type Mutant struct {
	// Name is at most 24 of the characters a-z, 0-9 and "-".
	Name string
	// Component is the program that misbehaves.
	Component string
	// Fault says what goes wrong, in one sentence.
	Fault string
	// Guarantee is the ID that the fault must turn to violated, and Spec the
	// one spec of it to run.
	Guarantee, Spec string
	// Scenario, if it is set in place of Spec, is the file that `podproof try` runs.
	// Guarantee is then an invariant, so the model alone must catch the fault.
	Scenario string
	// Release is set if the spec does not apply to the pinned one.
	Release string
	// VM is set if the spec needs a virtual machine.
	VM bool

	edits edits
}

// Cluster is the kind of cluster that a mutant runs on. The zero value is the usual one.
type Cluster struct {
	Release string
	VM      bool
}

// Cluster returns the one that it needs.
func (m Mutant) Cluster() Cluster { return Cluster{m.Release, m.VM} }

// String is empty for the usual one.
func (c Cluster) String() string {
	if c.VM {
		return c.Release + "vm"
	}
	return c.Release
}

// edits inject a fault. Their code may use package inject, and FAULT stands
// for the mutant's own switch.
type edits = []sourceedit.Edit

// All returns the catalogue, area by area.
func All() []Mutant {
	return slices.Concat(priority, ports, restart, reboot, generation, gateOff, virtual, daemonSet, runOnce, termination, podLife, probes, order, heldByNode, resources, drivers, recovery, nodeSetup, harder, small, runtimeFaults, podMove, model)
}

// NamespacePrefix begins the name of every namespace that the fault acts in.
func (m Mutant) NamespacePrefix() string {
	return "mutant-" + m.Name + "--"
}

package history

import (
	"strings"
)

// Feature is something that a conformant node may lack. The cases that need it then do not apply.
type Feature string

// The optional features.
const (
	// StaticPods is a folder of static pods.
	StaticPods Feature = "StaticPods"
	// GracefulShutdown is a D-Bus, through which the kubelet hears of a shutdown.
	GracefulShutdown Feature = "GracefulShutdown"
	// CriticalPods is leave to run pods of the two critical classes in a spec's namespace.
	CriticalPods Feature = "CriticalPods"
	// SpareMemory is enough memory, beyond what is reserved and requested, to put the node under pressure safely.
	SpareMemory Feature = "SpareMemory"
	// Debugging is leave to read a pod's logs, run commands in it and add ephemeral containers, on a kubelet that serves those.
	Debugging Feature = "Debugging"
	// StorageLimits is a kubelet that measures what pods put on its disk.
	StorageLimits Feature = "StorageLimits"
	// Secrets is leave to create and patch Secrets.
	Secrets Feature = "Secrets"
	// Drivers is leave to run a CSI driver, a device plugin and a DRA driver on the node.
	Drivers Feature = "Drivers"
	// ExclusiveCPUs is a second CPU, and leave to change the CPU manager's policy.
	ExclusiveCPUs Feature = "ExclusiveCPUs"
	// BlockVolumes is Drivers, on a node that can make loop devices and give them to containers.
	BlockVolumes Feature = "BlockVolumes"
	// Disposable is a node of podproof's own, whose Node object, cgroups and authorization a spec may falsify.
	Disposable Feature = "Disposable"
	// Partition is leave to cut the node off from the API server, with its iptables.
	Partition Feature = "Partition"
	// ScratchDisks is leave to move the folders of the kubelet and of containerd to loop devices.
	ScratchDisks Feature = "ScratchDisks"
	// ScratchImages is ScratchDisks and StorageLimits on a Disposable node, whose kubelet may then remove its images.
	ScratchImages Feature = "ScratchImages"
	// SecondKubelet is another kubelet, and leave to run it in place of the node's own.
	SecondKubelet Feature = "SecondKubelet"
	// CgroupV2 is Disposable, on a node with cgroup v2.
	CgroupV2 Feature = "CgroupV2"
	// PauseProcesses is Disposable, on a node whose runtime keeps a process for each sandbox, as containerd does.
	PauseProcesses Feature = "PauseProcesses"
	// VirtualMachine is a virtual machine of podproof's own, whose kernel's settings a spec may change.
	VirtualMachine Feature = "VirtualMachine"
)

// Features returns every optional feature.
func Features() []Feature {
	return []Feature{
		BlockVolumes, CgroupV2, CriticalPods, Debugging, Disposable, Drivers, ExclusiveCPUs, GracefulShutdown, Partition, PauseProcesses, ScratchDisks,
		ScratchImages, SecondKubelet, Secrets, SpareMemory, StaticPods, StorageLimits, VirtualMachine,
	}
}

// ListFeatures writes features with commas between them.
func ListFeatures(features []Feature) string {
	names := make([]string, len(features))
	for i, feature := range features {
		names[i] = string(feature)
	}
	return strings.Join(names, ", ")
}

// featureMark names the mark of a look for a feature. Its facts are "name" and, if it is not there, "lacking".
const featureMark = "feature"

// Mark returns the mark of a look for the feature. lacking says why it is not there, or is empty.
func (f Feature) Mark(lacking string) Mark {
	mark := Mark{Name: featureMark, Facts: map[string]string{"name": string(f)}}
	if lacking != "" {
		mark.Facts["lacking"] = lacking
	}
	return mark
}

// Feature returns what a mark says of a feature. The feature is empty for any other mark.
func (m Mark) Feature() (feature Feature, lacking string) {
	if m.Name != featureMark {
		return "", ""
	}
	return Feature(m.Facts["name"]), m.Facts["lacking"]
}

// Lacks says why the spec found that its node lacks a feature, or "".
func (h *History) Lacks(feature Feature) string {
	for _, mark := range h.Marks {
		if found, lacking := mark.Feature(); found == feature && found != "" {
			return lacking
		}
	}
	return ""
}

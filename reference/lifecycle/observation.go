package lifecycle

import (
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Moment is a place in a history. Seq gives the order, from 1, and Time is when
// the recorder heard of the thing. The zero Moment means never.
type Moment struct {
	Seq  int
	Time time.Time
}

func (m Moment) happened() bool           { return m.Seq > 0 }
func (m Moment) before(other Moment) bool { return m.Seq < other.Seq }

// orAfter returns the later of two moments.
func (m Moment) orAfter(other Moment) Moment {
	if m.before(other) {
		return other
	}
	return m
}

// Observation is something that was done to a node or seen on it: one of the types of this file.
type Observation interface{ applyTo(*Model) }

// PodVersion is one version of a pod in the API.
type PodVersion struct {
	Meta *metav1.ObjectMeta
	// Spec is nil if it is the same as in the last version of that name.
	Spec   *v1.PodSpec
	Status v1.PodStatus
	// Gone is set on the last version of a pod that has left the API.
	Gone bool
}

// Action is what a container says of itself in its journal.
type Action string

// The actions. The detail of Exit is the exit code, and of a probe "pass" or "fail".
// A hook has a line with "begin", and then one with "pass" or "fail". Volume has
// "kept", "new" or "lost", a colon, and the name of a volume.
const (
	Start          Action = "start"
	Term           Action = "term"
	Exit           Action = "exit"
	StartupProbe   Action = "startup-probe"
	ReadinessProbe Action = "readiness-probe"
	LivenessProbe  Action = "liveness-probe"
	PostStart      Action = "post-start"
	PreStop        Action = "pre-stop"
	Volume         Action = "volume"
)

// Line is one line of a node's journal. A node's lines come in their true order.
type Line struct {
	Pod, Container string
	// Run counts the container's starts, from 1.
	Run int
	// Uptime is the node's, when the line was written.
	Uptime time.Duration
	Action Action
	Detail string
}

// Event is a Kubernetes event about a pod. Events may be lost, so only one that is there counts.
type Event struct{ Pod, Reason, Message string }

// DeleteRequest says that a client is about to delete or evict a pod, or with no name every pod.
type DeleteRequest struct{ Pod string }

// ManifestDropped says that the manifest behind a mirror pod is about to be changed or removed.
type ManifestDropped struct {
	Pod     string
	Removed bool
}

// ManifestRestored says that a manifest which was removed is about to be put back.
type ManifestRestored struct{ Pod string }

// ContainerRemoved says that the runtime is about to be told to forget a container of a pod that has exited.
type ContainerRemoved struct{ Pod string }

// CallFailed says that a call to the runtime about a container has failed. A command that is held back counts too, as its time may run out. Method is as CRI names it.
type CallFailed struct{ Pod, Container, Method string }

// KubeletExits says that a node's kubelet, after a fault, exits each time that it is started.
type KubeletExits struct{ Node, LastWords string }

// NodeStatus is one version of a node in the API.
type NodeStatus struct {
	Name        string
	Labels      map[string]string
	Taints      []v1.Taint
	Allocatable v1.ResourceList
	Ready       bool
	// Pressure is set while it is short of memory, disk or process IDs.
	Pressure bool
}

// Kubelet is the kubelet that a node runs from now on.
type Kubelet struct {
	Node, Version string
	Gates         map[string]bool
	// MaxBackOff is its cap on the delay before a restart. Zero means the default.
	MaxBackOff time.Duration
}

// Effect is what a fault does to a node.
type Effect int

// The effects. Each rule says what they may change; they may change nothing else.
const (
	// UnknownEffect leaves the pods that met the fault not judged.
	UnknownEffect Effect = iota
	RestartsKubelet
	RestartsRuntime
	// CutsPower kills the kubelet, the runtime and every container, and keeps the disk.
	CutsPower
	// ShutsDown is a graceful shutdown that is called off once the pods have stopped.
	ShutsDown
	// TakesMemory puts the node under memory pressure.
	TakesMemory
	// HoldsCalls keeps some calls to the runtime waiting.
	HoldsCalls
	// FailsCalls fails some calls to the runtime, which may have done them.
	FailsCalls
	// CutsOff keeps the kubelet from the API server.
	CutsOff
	// KillsSandboxes leaves containers running in dead sandboxes. As after an UnknownEffect, their pods are held only to the rules that no fault changes.
	KillsSandboxes
)

// PressesNode is TakesMemory for the disk or for process IDs.
const PressesNode = TakesMemory

// KillsNothing reports whether every container must outlast it.
func (e Effect) KillsNothing() bool {
	return e == RestartsKubelet || e == RestartsRuntime || e == HoldsCalls || e == FailsCalls || e == CutsOff
}

// Fault is the beginning or the end of a fault. Each is also a Barrier.
type Fault struct {
	Node   string
	Effect Effect
	Ended  bool
}

// Barrier says that all that happened before it has been observed.
type Barrier struct{}

// Sentinel says that a node's kubelet ran a pod from start to finish. So it was
// not merely slow over what was due when that pod was Created.
type Sentinel struct {
	Node    string
	Created Moment
}

// SentinelCreated says that a node has been given such a pod. Until that has finished, nothing else shows that its kubelet is not slow.
type SentinelCreated struct{ Node string }

// ProbeCounts is how often a kubelet has had each result from its probes, since it started.
type ProbeCounts struct {
	Node string
	// Asked is a moment before the counts were read.
	Asked  Moment
	Counts map[ProbeName]ProbeCount
	// KubeletStarted is when that was, if it is known.
	KubeletStarted time.Time
}

// ProbeName names one probe of one container.
type ProbeName struct {
	Pod, Container string
	Probe          Action
}

// ProbeCount is the results of one probe.
type ProbeCount struct{ Passed, Failed int }

// Runtime is the containers that a node's runtime has.
type Runtime struct {
	Node string
	// Asked is a moment before they were read.
	Asked      Moment
	Containers []RuntimeContainer
	// Sandboxes counts, by pod, those that are ready. It is nil if they are not known.
	Sandboxes map[string]int
	// Images are some that it is known to have.
	Images []string
}

// RuntimeContainer is a container as its runtime has it. The ID has no scheme.
// Pod and Container are empty if only the ID is known.
type RuntimeContainer struct {
	Pod, Container, ID string
	Running, Exited    bool
	ExitCode           int32
}

// Traces is what a node still had of pods that had gone from the API.
type Traces struct {
	// Asked is a moment before the node was searched.
	Asked Moment
	// Left has, for each pod that was looked for, the kinds of thing that were found, with spaces between them.
	Left map[string]string
}

// End is the last Barrier of a history.
type End struct{}

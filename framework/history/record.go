// Package history is the record of what happened in one spec: its file format,
// and the views of it that guarantees are judged on. It needs no cluster.
package history

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FormatVersion is the version of the files that this package writes.
const FormatVersion = 2

// Moment is a place in a history. Seq is the line number, and gives the order.
// Time is when the recorder heard of the thing, by the runner's clock.
type Moment struct {
	Seq  int       `json:"seq"`
	Time time.Time `json:"time"`
}

// Before reports whether m was recorded before other.
func (m Moment) Before(other Moment) bool {
	return m.Seq < other.Seq
}

// Record is one line of a history file. Exactly one of its pointers is set.
type Record struct {
	// FormatVersion is set on the first line.
	FormatVersion int `json:"formatVersion,omitempty"`
	Moment
	Header  *Header     `json:"header,omitempty"`
	Pod     *PodVersion `json:"pod,omitempty"`
	Journal *Entry      `json:"journal,omitempty"`
	Node    *Node       `json:"node,omitempty"`
	Event   *Event      `json:"event,omitempty"`
	Owner   *Owner      `json:"owner,omitempty"`
	Class   *Class      `json:"priorityClass,omitempty"`
	Kubelet *Kubelet    `json:"kubelet,omitempty"`
	Fault   *FaultStep  `json:"fault,omitempty"`
	Mark    *Mark       `json:"mark,omitempty"`
	Runtime *Runtime    `json:"runtime,omitempty"`
	Probes  *Probes     `json:"probes,omitempty"`
	Call    *Call       `json:"call,omitempty"`
	Traces  *Traces     `json:"traces,omitempty"`
	Request *Request    `json:"request,omitempty"`
	Gap     *Gap        `json:"gap,omitempty"`
	End     *End        `json:"end,omitempty"`
}

// Header opens a history.
type Header struct {
	Guarantee string `json:"guarantee"`
	Spec      string `json:"spec"`
	// OnNode is set when the spec ran once for each node, and this is that node's turn.
	OnNode    string `json:"onNode,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Nodes are the workers that the spec leased.
	Nodes     []string  `json:"nodes,omitempty"`
	APIServer Component `json:"apiServer"`
}

// Name tells this run of the spec from its others: it is the spec's name, and
// "@" and OnNode if that is set.
func (h Header) Name() string {
	if h.OnNode == "" {
		return h.Spec
	}
	return h.Spec + "@" + h.OnNode
}

// Component is what a Kubernetes program says about itself.
type Component struct {
	Version string          `json:"version"`
	Gates   map[string]bool `json:"gates,omitempty"`
}

// Kubelet is the kubelet that a node runs from this moment on.
type Kubelet struct {
	At Moment `json:"-"`
	Component
	Node string `json:"node"`
	// Digest is that of the running program.
	Digest string `json:"digest"`
	// Candidate is set for the kubelet that podproof gave the priority gates.
	Candidate bool    `json:"candidate,omitempty"`
	Machine   Machine `json:"machine,omitzero"`
	// MaxBackOffSeconds is its cap on the delay before a restart, if it has such a setting.
	MaxBackOffSeconds float64 `json:"maxBackOffSeconds,omitempty"`
}

// Machine is what a kubelet runs on.
type Machine struct {
	Kernel       string `json:"kernel"`
	OS           string `json:"os"`
	Architecture string `json:"architecture"`
	Runtime      string `json:"runtime"`
	// Cgroup is "v1" or "v2".
	Cgroup string `json:"cgroup"`
	// Patches names, with spaces between them, the workarounds that podproof has put on the node.
	Patches string `json:"patches,omitempty"`
}

// PodVersion is one version of a pod, as the watch delivered it.
type PodVersion struct {
	Deleted  bool              `json:"deleted,omitempty"`
	Metadata metav1.ObjectMeta `json:"metadata"`
	// Spec is left out of the file while it stays the same.
	Spec   *v1.PodSpec  `json:"spec,omitempty"`
	Status v1.PodStatus `json:"status"`
}

// Node is one version of a leased node.
type Node struct {
	At     Moment            `json:"-"`
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels,omitempty"`
	Taints []v1.Taint        `json:"taints,omitempty"`
	// Allocatable is what other people's pods leave of the node.
	Allocatable v1.ResourceList    `json:"allocatable,omitempty"`
	Ready       v1.ConditionStatus `json:"ready"`
	// Starting is set when the node is unready only because its kubelet has just started.
	Starting bool `json:"starting,omitempty"`
	// Pressure lists the pressure conditions that are true.
	Pressure []v1.NodeConditionType `json:"pressure,omitempty"`
	// VolumesInUse are the spec's claims whose volumes it reports in use.
	VolumesInUse []string `json:"volumesInUse,omitempty"`
}

// Event is a Kubernetes event in the spec's namespace.
type Event struct {
	At      Moment `json:"-"`
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Owner is one version of an object that makes pods. One pointer is set.
type Owner struct {
	At                    Moment                    `json:"-"`
	Deleted               bool                      `json:"deleted,omitempty"`
	Deployment            *appsv1.Deployment        `json:"deployment,omitempty"`
	ReplicaSet            *appsv1.ReplicaSet        `json:"replicaSet,omitempty"`
	ReplicationController *v1.ReplicationController `json:"replicationController,omitempty"`
	DaemonSet             *appsv1.DaemonSet         `json:"daemonSet,omitempty"`
	Job                   *batchv1.Job              `json:"job,omitempty"`
}

// Class is a PriorityClass that the spec made.
type Class struct {
	Name  string `json:"name"`
	Value int32  `json:"value"`
}

// FaultStep is the beginning or the end of a fault.
type FaultStep struct {
	Name  string `json:"name"`
	Node  string `json:"node"`
	Ended bool   `json:"ended,omitempty"`
	// Simulated is set when the fault only imitates what it is named after.
	Simulated bool `json:"simulated,omitempty"`
	// Outage is set when the fault is meant to make the node unready.
	Outage bool `json:"outage,omitempty"`
	// Proof is what the node showed of the fault. The end carries it.
	Proof map[string]string `json:"proof,omitempty"`
}

// Mark is a moment that the spec named, with what it learned then. All that
// happened before it is recorded before it.
type Mark struct {
	At    Moment            `json:"-"`
	Name  string            `json:"name"`
	Facts map[string]string `json:"facts,omitempty"`
}

// GaveUp names the mark of a wait that ran out, after which the spec went on. Its fact "until" is the condition.
const GaveUp = "gave-up"

// KubeletFailed names the mark of a wait that ran out and ended the spec, and that only a kubelet which was not slow can have held up.
const KubeletFailed = "kubelet-failed"

// KubeletExits names the mark of a kubelet that has panicked, or exits each time it is started. Its facts are "node" and "lastWords".
const KubeletExits = "kubelet-exits"

// RuntimeUnreadable names the mark that stands in place of a Runtime. Its fact "error" says why.
const RuntimeUnreadable = "runtime-unreadable"

// Runtime is what a node's container runtime had of the spec's pods.
type Runtime struct {
	Node string `json:"node"`
	// Asked is the last record before the runtime was asked.
	Asked      Moment             `json:"asked"`
	Containers []RuntimeContainer `json:"containers"`
	// Sandboxes counts, by pod, those that are ready.
	Sandboxes map[string]int `json:"sandboxes,omitempty"`
	// Images are those of podproof's own that it has.
	Images []string `json:"images,omitempty"`
}

// RuntimeContainer is a container as its runtime has it.
type RuntimeContainer struct {
	Pod       string `json:"pod"`
	Container string `json:"container"`
	ID        string `json:"id"`
	Running   bool   `json:"running,omitempty"`
	Exited    bool   `json:"exited,omitempty"`
	ExitCode  int32  `json:"exitCode,omitempty"`
}

// Traces is what a node still had of pods that had gone from the API.
type Traces struct {
	Node string `json:"node"`
	// Asked is the last record before the node was searched.
	Asked Moment `json:"asked"`
	// Left has, for each pod that was looked for, the kinds of thing that were found, with spaces between them.
	Left map[string]string `json:"left"`
}

// Probes is how often a node's kubelet has had each result from the probes of
// the spec's pods, since it started.
type Probes struct {
	Node string `json:"node"`
	// Asked is the last record before the kubelet was asked.
	Asked  Moment       `json:"asked"`
	Counts []ProbeCount `json:"counts"`
	// KubeletStarted is when the kubelet's process began, by its own account.
	KubeletStarted time.Time `json:"kubeletStarted,omitzero"`
}

// ProbeCount is the results of one probe.
type ProbeCount struct {
	Pod       string `json:"pod"`
	Container string `json:"container"`
	Probe     Action `json:"probe"`
	Passed    int    `json:"passed,omitempty"`
	Failed    int    `json:"failed,omitempty"`
}

// The verbs of a Request that goes to a node.
const (
	// DropManifest changes or removes the manifest of a static pod, which is named by its mirror.
	DropManifest = "drop-manifest"
	// RestoreManifest puts back one that was removed.
	RestoreManifest = "restore-manifest"
	// RemoveContainer has the runtime forget a container of a pod that has exited.
	RemoveContainer = "remove-container"
)

// Request is something that the spec is about to ask of the API server or a node. Only
// what takes something away, or gives it back, is recorded.
type Request struct {
	// Verb is "delete", "evict", DropManifest, RestoreManifest or RemoveContainer.
	Verb string `json:"verb"`
	// Pod is empty for a collection of pods.
	Pod string `json:"pod,omitempty"`
	// Removed is set for a DropManifest that leaves no manifest in its place.
	Removed bool `json:"removed,omitempty"`
}

// Gap says that the recorder may have missed something.
type Gap struct {
	Source string `json:"source"`
	Reason string `json:"reason"`
}

// End closes a history. With no field set, the spec ran to its end.
type End struct {
	Aborted       string `json:"aborted,omitempty"`
	NotApplicable string `json:"notApplicable,omitempty"`
	// Unmet is set beside Aborted when the spec gave up a wait, and says what for.
	// All that happened until then is recorded.
	Unmet string `json:"unmet,omitempty"`
}

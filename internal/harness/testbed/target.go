// Package testbed is what a runner and the processes of its suite agree on:
// the specs there are, the cluster to run them on, and what they may do to it.
package testbed

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/application"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/base/mask"
	"github.com/podproof/podproof/internal/harness/machine"
)

// Flag names the flag that gives a suite its Target, as a JSON file.
const Flag = "podproof.target"

// RunLabel is on the namespaces and cluster-wide objects that a run makes on an
// existing cluster. Its value is the run's ID.
const RunLabel = "podproof.io/run"

// NodeKeyPrefix and a spec's namespace make the key of its label or taint on a node.
const NodeKeyPrefix = "podproof.io/"

// A kubelet with coverage maps CountersFile. Its first byte is the number of the mutation that is on, and a byte for each block follows.
const (
	CountersFile   = "/var/lib/podproof-coverage"
	CountersOffset = 1
)

// The images that a Target's Image may be.
const (
	// LocalBusybox is the one that podproof's node image carries.
	LocalBusybox = "localhost/podproof/busybox:local"
	// PublishedBusybox is the one on Docker Hub, for nodes that carry none of their own.
	PublishedBusybox = "busybox:1.37"
)

// Target is the cluster that a suite runs on. It is only ever given outright:
// nothing in the environment chooses a cluster.
type Target struct {
	Kubeconfig string            `json:"kubeconfig"`
	Workers    map[string]Worker `json:"workers"`
	// Image is a busybox that the workers hold or can pull.
	Image string `json:"image"`
	// Candidate is the path, on the workers, of the kubelet with the priority
	// gates; without one, their specs run only if the workers' own kubelet has them.
	Candidate string `json:"candidate,omitempty"`
	// CandidateOutcome is set while that kubelet is still being built. It names a
	// file that appears when the workers have it, and is empty unless that failed.
	CandidateOutcome string `json:"candidateOutcome,omitempty"`
	// SecondKubelet is the path, on the workers, of a kubelet to upgrade from. It may be the Candidate.
	SecondKubelet string `json:"secondKubelet,omitempty"`
	// FlipGates are the feature gates that a gate flip turns, in place of its usual ones.
	FlipGates []string `json:"flipGates,omitempty"`
	// Claimed are the optional features that every worker must have.
	Claimed []history.Feature `json:"claimed,omitempty"`
	// Slowdown multiplies the time-outs, for workers that are emulated.
	Slowdown int `json:"slowdown,omitempty"`
	// Prefix begins the name of each spec's namespace, and of each unit on a node.
	Prefix string `json:"prefix"`
	// Disposable is set when the cluster is deleted after the run, so that
	// deleting each spec's namespace would be wasted work.
	Disposable bool `json:"disposable,omitempty"`
	// EachNode runs every spec on every worker.
	EachNode bool `json:"eachNode,omitempty"`
	// Shuffle runs the specs in a wholly random order, and not the longest first.
	Shuffle bool `json:"shuffle,omitempty"`
	// First are the specs to begin with, each as a guarantee's ID and a name.
	First []string `json:"first,omitempty"`
	// Coverage is set if the workers' kubelet has counters. Mutation, unless it is 0, is on during each spec.
	Coverage bool `json:"coverage,omitempty"`
	Mutation byte `json:"mutation,omitempty"`
	// Artifacts is the folder that receives histories and node logs.
	Artifacts string `json:"artifacts"`
	// Trial is set when the one spec to run is a scenario.
	Trial *Trial `json:"trial,omitempty"`
	// Secrets are kept out of histories and logs.
	Secrets mask.Values `json:"secrets,omitempty"`
	// Existing is set for a cluster that podproof did not make.
	Existing *Existing `json:"existing,omitempty"`
}

// ReadTarget reads the file that Flag names.
func ReadTarget(path string) (t Target, err error) {
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &t)
	}
	return t, err
}

// Trial is a scenario, and the name of its spec.
type Trial struct {
	Name     string          `json:"name"`
	Scenario json.RawMessage `json:"scenario"`
	// Busybox is the Target's Image.
	Busybox string `json:"busybox"`
	// Application is set if the scenario's workloads are to get a verdict of their own.
	Application *Application `json:"application,omitempty"`
	// OnExisting is set on an existing cluster, and MayMakeAnything unless that lacks the consent for other objects.
	OnExisting      bool `json:"onExisting,omitempty"`
	MayMakeAnything bool `json:"mayMakeAnything,omitempty"`
	// LacksAddOns is set on a cluster of podproof's that has no Services.
	LacksAddOns bool `json:"lacksAddOns,omitempty"`
}

// Application is what the user has asked of a trial's workloads.
type Application struct {
	application.Limits
	// ReadyTimeout bounds each wait for them to be Ready.
	ReadyTimeout time.Duration `json:"readyTimeout"`
	// Notices say what was left out or changed as the files were read.
	Notices []string `json:"notices,omitempty"`
}

// Worker is a node that specs may lease.
type Worker struct {
	// Exec is a command line that runs its further arguments on the node, as
	// root. An existing cluster's node has none, and is reached through its agent.
	Exec []string `json:"exec,omitempty"`
	// Machine is set if the worker is a virtual one.
	Machine machine.Machine `json:"machine,omitempty"`
	// Taints are those that the node had before the run. The specs' pods tolerate them.
	Taints []v1.Taint `json:"taints,omitempty"`
}

// Existing is what a run may do on a cluster that podproof did not make.
type Existing struct {
	Run string `json:"run"`
	// Disrupt is set when the user named the workers as nodes to disrupt.
	Disrupt bool               `json:"disrupt,omitempty"`
	Allowed []guarantee.Hazard `json:"allowed,omitempty"`
	// Occupied lets a node be disrupted while it runs other people's pods.
	Occupied bool `json:"occupied,omitempty"`
	// Drivers lets specs put drivers on the workers.
	Drivers bool `json:"drivers,omitempty"`
	// OtherObjects lets try make objects that act outside its namespace.
	OtherObjects bool `json:"otherObjects,omitempty"`
	// NonPreemptingClass is a PriorityClass of value 0 that never preempts.
	NonPreemptingClass string `json:"nonPreemptingClass"`
	// RebootCommand may hold a password, so it goes into no artifact.
	RebootCommand string `json:"rebootCommand,omitempty"`
}

// Names returns the workers' names, in order.
func (t Target) Names() []string {
	return slices.Sorted(maps.Keys(t.Workers))
}

// Allows reports whether the user has consented to a hazard, as for a cluster of podproof's own there is no need to.
func (t Target) Allows(h guarantee.Hazard) bool {
	return t.Existing == nil || slices.Contains(t.Existing.Allowed, h)
}

// Withheld says why a spec may not run, and how to let it, or "".
func (t Target) Withheld(l Listing) string {
	if t.Existing == nil {
		return ""
	}
	missing := slices.DeleteFunc(slices.Clone(l.Spec.Hazards), func(h guarantee.Hazard) bool {
		return t.Allows(h) || h.Optional() && l.Spec.Needs != ""
	})
	flags := ""
	if l.Guarantee.Reach > guarantee.OwnPods && !t.Existing.Disrupt {
		flags = " --disrupt-nodes SELECTOR"
	}
	if len(missing) > 0 {
		flags += " --allow " + guarantee.Words(missing)
	}
	switch {
	case flags != "":
		return "it disrupts the cluster; to run it, add" + flags
	case l.Workers > len(t.Workers):
		return fmt.Sprintf("it needs %s, and the run has %d", english.Plural(l.Workers, "node", ""), len(t.Workers))
	}
	return ""
}

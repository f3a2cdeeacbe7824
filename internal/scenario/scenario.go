// Package scenario is what `podproof try` runs and `podproof explore` writes:
// some objects, and steps to take with them. It reads scenarios and plain
// manifests, and needs no cluster.
package scenario

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/podproof/podproof/framework/fault"
)

// FormatVersion is the latest version of the format. A scenario that needs nothing of it is written as version 1.
const FormatVersion = 2

const kind = "Scenario"

// Scenario is a file of that kind.
type Scenario struct {
	Kind          string `json:"kind"`
	FormatVersion int    `json:"formatVersion"`
	// Objects are created first, with no wait after them.
	Objects []Object `json:"objects,omitempty"`
	Steps   []Step   `json:"steps,omitempty"`
	// RecordCalls has the history keep the kubelet's calls to its runtime, as it does with a crash point.
	RecordCalls bool `json:"recordCalls,omitempty"`
	// EndsAs says, by a pod's name, how it must stand in the end.
	EndsAs map[string]string `json:"endsAs,omitempty"`
}

// New returns a scenario of steps.
func New(steps ...Step) Scenario {
	return Scenario{Kind: kind, FormatVersion: 1, Steps: steps}
}

// LeastVersion returns the oldest version of the format that has all that the scenario uses.
func (s Scenario) LeastVersion() int {
	newer := func(f fault.Fault) bool {
		return slices.Index(fault.All(), f) > slices.Index(fault.All(), fault.PowerOff)
	}
	newerStep := func(step Step) bool {
		return step.Expect != nil || step.Exec != nil || step.StaticPod != nil || step.RemoveStaticPod != nil || step.KubeletSettings != nil ||
			step.Pressure != "" || step.Wait == Recovered
	}
	if s.NeedsProxy() || len(s.EndsAs) > 0 || slices.ContainsFunc(s.Steps, newerStep) || slices.ContainsFunc(s.Faults(), newer) {
		return 2
	}
	return 1
}

// NeedsProxy reports whether the kubelet must call its runtime through the proxy.
func (s Scenario) NeedsProxy() bool {
	return s.RecordCalls || slices.ContainsFunc(s.Steps, func(step Step) bool { return step.CrashPoint != nil })
}

// Step is one thing to do. It has one field set, apart from Optional.
type Step struct {
	Wait    Wait   `json:"wait,omitempty"`
	Fault   string `json:"fault,omitempty"`
	Kubelet string `json:"kubelet,omitempty"`
	// Partition begins or ends one.
	Partition  string      `json:"partition,omitempty"`
	CrashPoint *CrashPoint `json:"crashPoint,omitempty"`
	Create     *Object     `json:"create,omitempty"`
	Delete     *Delete     `json:"delete,omitempty"`
	Evict      *Target     `json:"evict,omitempty"`
	Patch      *Patch      `json:"patch,omitempty"`
	Resize     *Resize     `json:"resize,omitempty"`
	// Label sets labels of the node, and removes those that are null.
	Label  map[string]*string `json:"label,omitempty"`
	Taint  *Taint             `json:"taint,omitempty"`
	Exit   *Exit              `json:"exit,omitempty"`
	Probe  *Probe             `json:"probe,omitempty"`
	Expect *Expect            `json:"expect,omitempty"`
	Exec   *Exec              `json:"exec,omitempty"`
	// StaticPod adds one, or replaces its manifest.
	StaticPod       *Object `json:"staticPod,omitempty"`
	RemoveStaticPod *Target `json:"removeStaticPod,omitempty"`
	// KubeletSettings are fields of a KubeletConfiguration.
	KubeletSettings json.RawMessage `json:"kubeletSettings,omitempty"`
	// Pressure begins one of a kind, or ends it.
	Pressure string `json:"pressure,omitempty"`

	// Optional leaves the step out if its pod is gone or its container is not running, or if its call does not come.
	Optional bool `json:"optional,omitempty"`
}

// The values of Step.Kubelet.
const (
	Stop  = "stop"
	Kill  = "kill"
	Start = "start"
)

// The values of Step.Partition.
const (
	Begin = "begin"
	End   = "end"
)

// Ends reports whether a step ends the fault that another has begun.
func (s Step) Ends(begun Step) bool {
	return s.Kubelet == Start && begun.Kubelet != "" || s.Partition == End && begun.Partition != "" || s.Pressure == End && begun.Pressure != ""
}

// Target names a pod.
type Target struct {
	Name string `json:"name"`
}

// Delete deletes an object, by default a pod.
type Delete struct {
	Target
	Kind               string `json:"kind,omitempty"`
	GracePeriodSeconds *int64 `json:"gracePeriodSeconds,omitempty"`
}

// Patch applies a strategic merge patch to an object, by default a pod.
type Patch struct {
	Target
	Kind string          `json:"kind,omitempty"`
	With json.RawMessage `json:"with"`
}

// InContainer names a container. Loading fills in the pod's first regular one.
type InContainer struct {
	Target
	Container string `json:"container,omitempty"`
}

// Resize changes a container's resources in place.
type Resize struct {
	InContainer
	Resources v1.ResourceRequirements `json:"resources"`
}

// Taint taints the node. With no effect, it takes the taint off.
type Taint struct {
	Key    string         `json:"key"`
	Value  string         `json:"value,omitempty"`
	Effect v1.TaintEffect `json:"effect,omitempty"`
}

// Exit makes a scripted container exit.
type Exit struct {
	InContainer
	Code uint8 `json:"code"`
}

// Probe changes what a probe of a scripted container answers.
type Probe struct {
	InContainer
	// Kind is startup, readiness or liveness, and Answer is pass or fail.
	Kind   string `json:"kind"`
	Answer string `json:"answer"`
}

// Wait is "settled", a duration, or a pod's name and a state, as in "web ready".
type Wait string

// Settled waits until each pod is Ready, has ended, or is steadily neither.
const Settled Wait = "settled"

// Recovered is Settled, and also waits until the application's workloads are Ready and its Services answer, or have had their time.
const Recovered Wait = "recovered"

// Duration returns the time that the wait is for, if it is for a time.
func (w Wait) Duration() (time.Duration, bool) {
	d, err := time.ParseDuration(string(w))
	return d, err == nil
}

// Pod returns the pod and the state that the wait is for, if it is for a pod.
func (w Wait) Pod() (name, state string, ok bool) {
	var more string
	n, _ := fmt.Sscan(string(w), &name, &state, &more)
	return name, state, n == 2
}

// Subject returns the name that a step acts on, or nil if it acts on the whole node.
func (s Step) Subject() *string {
	switch {
	case s.Create != nil && s.Create.Pod() != nil:
		return &s.Create.Pod().Name
	case s.Delete != nil:
		return &s.Delete.Name
	case s.Evict != nil:
		return &s.Evict.Name
	case s.Patch != nil:
		return &s.Patch.Name
	case s.Expect != nil:
		return &s.Expect.Name
	case s.Exec != nil:
		return &s.Exec.Name
	case s.CrashPoint != nil && s.CrashPoint.Name != "":
		return &s.CrashPoint.Name
	case s.Container() != nil:
		return &s.Container().Name
	}
	return nil
}

// Container returns the container that a step acts on, or nil.
func (s Step) Container() *InContainer {
	switch {
	case s.Resize != nil:
		return &s.Resize.InContainer
	case s.Exit != nil:
		return &s.Exit.InContainer
	case s.Probe != nil:
		return &s.Probe.InContainer
	}
	return nil
}

// AllObjects returns the objects, and those that steps create.
func (s Scenario) AllObjects() []Object {
	all := slices.Clone(s.Objects)
	for _, step := range s.Steps {
		if step.Create != nil {
			all = append(all, *step.Create)
		}
		if step.StaticPod != nil {
			all = append(all, *step.StaticPod)
		}
	}
	return all
}

// Clone returns a copy that shares nothing.
func (s Scenario) Clone() (clone Scenario) {
	utilruntime.Must(json.Unmarshal(s.JSON(), &clone))
	return clone
}

// JSON cannot fail, since a scenario came from JSON or from the generator.
func (s Scenario) JSON() []byte {
	content, err := json.Marshal(s)
	utilruntime.Must(err)
	return content
}

// NeedsAddOns reports whether the objects use a Service, a claim, or the API server from inside a pod.
func (s Scenario) NeedsAddOns() bool {
	return slices.ContainsFunc(s.AllObjects(), func(o Object) bool {
		return o.Claims() != nil || slices.Contains([]string{"Service", "RoleBinding", "ClusterRoleBinding"}, o.Kind())
	})
}

// Package inject is the code that the faulty build gains: the switch for each
// fault, and what several faults share. It is copied into that build, so it must
// not import any other package of this module.
package inject

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
)

// Fault is a fault's switch: the prefix of the namespaces that it acts in.
type Fault string

// In reports whether the fault acts in a namespace.
func (f Fault) In(namespace string) bool {
	return strings.HasPrefix(namespace, string(f))
}

// OnNode reports whether the fault acts on the node of this process, which it does while a spec of its own is there.
func (f Fault) OnNode() bool {
	// The node's copy of the witness has the same prefix, and outlasts the spec.
	found, _ := filepath.Glob("/var/lib/podproof/" + string(f) + "*/journal") // The pattern is valid.
	return len(found) > 0
}

// OnceOnNode reports whether no process of the node has asked before.
func (f Fault) OnceOnNode() bool { return os.Mkdir("/run/"+string(f), 0o755) == nil }

// GateOn reports whether a feature gate is on in this process.
func GateOn(gate featuregate.Feature) bool { return utilfeature.DefaultFeatureGate.Enabled(gate) }

// Stalling returns a function that first waits for as long as a condition holds.
func Stalling[T any](f func(T) error, while func() bool) func(T) error {
	return func(argument T) error {
		for tick := time.Tick(time.Second); while(); {
			<-tick
		}
		return f(argument)
	}
}

// InAny reports whether the fault acts on a batch of pods.
func (f Fault) InAny(pods []*v1.Pod) bool {
	return slices.ContainsFunc(pods, func(pod *v1.Pod) bool { return f.In(pod.Namespace) })
}

// Without returns the pods that the fault does not act on.
func (f Fault) Without(pods []*v1.Pod) []*v1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *v1.Pod) bool { return f.In(pod.Namespace) })
}

// Stale returns the generation before the given one, where the fault acts.
func (f Fault) Stale(namespace string, generation int64) int64 {
	return Pick(f.In(namespace), max(generation-1, 0), generation)
}

// Pick chooses between a faulty value and the stock one. Both have been
// computed by then, so computing the faulty one must have no effect.
func Pick[T any](on bool, faulty, stock T) T {
	if on {
		return faulty
	}
	return stock
}

// ProcessStart is when this process began.
var ProcessStart = time.Now()

// Inherited reports whether something dates from before this process.
func Inherited(at time.Time) bool {
	return at.Before(ProcessStart)
}

var done sync.Map

// Once reports whether this is the first time that the process has asked about a key.
func Once(key string) bool {
	_, asked := done.LoadOrStore(key, true)
	return !asked
}

// Shared returns the first value that the process has given for a key.
func Shared[T any](key string, value T) T {
	first, _ := done.LoadOrStore(key, value)
	return first.(T)
}

// Remember keeps a key, if the fault acts in a namespace, for a place that knows no namespace.
func (f Fault) Remember(namespace, key string) {
	if f.In(namespace) {
		done.Store(string(f)+key, true)
	}
}

// Remembers reports whether Remember has kept a key.
func (f Fault) Remembers(key string) bool {
	_, kept := done.Load(string(f) + key)
	return kept
}

// Found reports whether a pod had started before this process did.
func Found(pod *v1.Pod) bool {
	// A start time counts whole seconds.
	return pod.Status.StartTime != nil && Inherited(pod.Status.StartTime.Add(time.Second))
}

// RuntimeRestarted reports whether containerd has started since a pod was created.
func RuntimeRestarted(pod *v1.Pod) bool {
	socket, err := os.Stat("/run/containerd/containerd.sock")
	return err == nil && socket.ModTime().After(pod.CreationTimestamp.Add(time.Second))
}

// Ended reports whether a pod has Succeeded or Failed.
func Ended(pod *v1.Pod) bool {
	return pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed
}

// WithoutInitContainers returns a copy of a pod with no init containers or sidecars.
func WithoutInitContainers(pod *v1.Pod) *v1.Pod {
	pod = pod.DeepCopy()
	pod.Spec.InitContainers = nil
	return pod
}

// PortTaken reports whether any of the pods that count has a host port that
// wanted asks for.
func PortTaken(wanted v1.PodSpec, pods []*v1.Pod, counts func(*v1.Pod) bool) bool {
	ports := hostPorts(wanted)
	return slices.ContainsFunc(pods, func(pod *v1.Pod) bool {
		return counts(pod) && slices.ContainsFunc(hostPorts(pod.Spec), func(port int32) bool { return slices.Contains(ports, port) })
	})
}

func hostPorts(spec v1.PodSpec) []int32 {
	var ports []int32
	for _, container := range spec.Containers {
		for _, port := range container.Ports {
			if port.HostPort != 0 {
				ports = append(ports, port.HostPort)
			}
		}
	}
	return ports
}

// Field returns one part of a name that has a namespace in it, or "".
func Field(name, separator string, index int) string {
	if parts := strings.Split(name, separator); index < len(parts) {
		return parts[index]
	}
	return ""
}

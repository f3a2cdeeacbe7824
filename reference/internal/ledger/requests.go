package ledger

import (
	"maps"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// Requests returns the most that a pod with this spec requests at any one
// time. The result shares no memory with the spec.
func Requests(spec *v1.PodSpec) v1.ResourceList {
	// Walk the pod's life: sidecars stay once started, each plain init
	// container runs beside the sidecars before it, and the rest come last.
	running, peak := v1.ResourceList{}, v1.ResourceList{}
	for i := range spec.InitContainers {
		c := &spec.InitContainers[i]
		if isSidecar(c) {
			add(running, containerRequests(c))
			continue
		}
		during := running.DeepCopy()
		add(during, containerRequests(c))
		raise(peak, during)
	}
	for i := range spec.Containers {
		add(running, containerRequests(&spec.Containers[i]))
	}
	raise(peak, running)

	if spec.Resources != nil {
		applyPodLevel(peak, spec.Resources)
	}
	add(peak, spec.Overhead)
	return peak
}

// containerRequests lets a limit stand in for a missing request. The API
// server does that to a pod, but not to a pod template.
func containerRequests(c *v1.Container) v1.ResourceList {
	requests := v1.ResourceList{}
	maps.Copy(requests, c.Resources.Limits)
	maps.Copy(requests, c.Resources.Requests)
	return requests
}

// applyPodLevel replaces the containers' totals with the pod's own figures.
func applyPodLevel(totals v1.ResourceList, pod *v1.ResourceRequirements) {
	for name, limit := range pod.Limits {
		// The API server fills in a missing pod-level request from the limit,
		// unless the resource can be overcommitted and containers request it.
		if _, requested := totals[name]; isHugePages(name) || (isPodLevel(name) && !requested) {
			totals[name] = limit.DeepCopy()
		}
	}
	for name, request := range pod.Requests {
		if isPodLevel(name) {
			totals[name] = request.DeepCopy()
		}
	}
}

func isPodLevel(name v1.ResourceName) bool {
	return name == v1.ResourceCPU || name == v1.ResourceMemory || isHugePages(name)
}

func isHugePages(name v1.ResourceName) bool {
	return strings.HasPrefix(string(name), v1.ResourceHugePagesPrefix)
}

func isSidecar(initContainer *v1.Container) bool {
	return initContainer.RestartPolicy != nil && *initContainer.RestartPolicy == v1.ContainerRestartPolicyAlways
}

func add(totals, more v1.ResourceList) {
	for name, quantity := range more {
		sum := totals[name].DeepCopy()
		sum.Add(quantity)
		totals[name] = sum
	}
}

func raise(peak, to v1.ResourceList) {
	for name, quantity := range to {
		if current, ok := peak[name]; !ok || current.Cmp(quantity) < 0 {
			peak[name] = quantity
		}
	}
}

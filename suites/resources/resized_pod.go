package resources

import (
	"encoding/json"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
)

// limits are a container's, with its request for CPU.
type limits struct{ MilliCPU, MiB, RequestedMilliCPU int64 }

// beside is what another container of the pod has throughout.
var beside = limits{100, 32, 25}

func (l limits) resources(asRequests bool) v1.ResourceRequirements {
	list := func(milliCPU, mebibytes int64) v1.ResourceList {
		return v1.ResourceList{v1.ResourceCPU: *resource.NewMilliQuantity(milliCPU, resource.DecimalSI), v1.ResourceMemory: *resource.NewQuantity(mebibytes<<20, resource.BinarySI)}
	}
	if asRequests {
		return v1.ResourceRequirements{Limits: list(l.MilliCPU, l.MiB), Requests: list(l.MilliCPU, l.MiB)}
	}
	return v1.ResourceRequirements{Limits: list(l.MilliCPU, l.MiB), Requests: list(l.RequestedMilliCPU, l.MiB/4)}
}

func resourcesText(r *v1.ResourceRequirements) string {
	if r == nil {
		return "nothing shown"
	}
	return fmt.Sprintf("%s to %s of CPU and %s to %s of memory", r.Requests.Cpu(), r.Limits.Cpu(), r.Requests.Memory(), r.Limits.Memory())
}

// resizedPod has the container that is resized, and one beside it.
type resizedPod struct {
	container string
	// unlimited leaves the other container, and so the pod, without limits.
	guaranteed, unlimited, restartsForMemory bool
	// whole has only the pod's own resources, whose limits its one container inherits.
	whole bool
}

const sidecar, whole = "sidecar", "whole"

var resizable = map[string]resizedPod{
	guaranteed: {container: workload.Main, guaranteed: true}, sidecar: {container: sidecar}, whole: {container: workload.Main, whole: true},
	"beside-unlimited": {container: workload.Main, unlimited: true}, "restarts": {container: workload.Main, restartsForMemory: true},
}

var byContainer = []string{"beside-unlimited", guaranteed, "restarts", sidecar}

func (p resizedPod) describe(name string) *workload.Pod {
	if p.whole {
		return workload.New(name).With(func(pod *v1.Pod) { pod.Spec.Resources = new(rounds[0].resources(false)) })
	}
	sized := func(k *v1.Container) {
		switch {
		case k.Name == p.container:
			k.Resources = rounds[0].resources(p.guaranteed)
		case !p.unlimited:
			k.Resources = beside.resources(p.guaranteed)
		}
		if p.restartsForMemory {
			k.ResizePolicy = []v1.ContainerResizePolicy{{ResourceName: v1.ResourceMemory, RestartPolicy: v1.RestartContainer}, {ResourceName: v1.ResourceCPU, RestartPolicy: v1.NotRequired}}
		}
	}
	return workload.New(name, sized).Sidecar(sidecar, sized)
}

func (p resizedPod) patch(turn int) string {
	resources, err := json.Marshal(rounds[turn].resources(p.guaranteed))
	if framework.Must(err); p.whole {
		return fmt.Sprintf(`{"spec": {"resources": %s}}`, resources)
	}
	list := map[string]string{workload.Main: "containers", sidecar: "initContainers"}[p.container]
	return fmt.Sprintf(`{"spec": {%q: [{"name": %q, "resources": %s}]}}`, list, p.container, resources)
}

func (p resizedPod) request(turn int) int64 {
	return new(rounds[turn].resources(p.guaranteed).Requests).Cpu().MilliValue()
}

func (p resizedPod) restarts(turn int) (count int32) {
	for i := range turn {
		if p.restartsForMemory && rounds[i].MiB != rounds[i+1].MiB {
			count++
		}
	}
	return count
}

func (p resizedPod) resourcesIn(s history.State) *v1.ResourceRequirements {
	if p.whole {
		return s.Status.Resources
	}
	return s.Container(p.container).Resources
}

func (p resizedPod) shows(turn int) func(history.State) bool {
	return func(s history.State) bool {
		k, shown, want := s.Container(p.container), p.resourcesIn(s), rounds[turn].resources(p.guaranteed)
		// A pod's own request is worked back from its cgroup's weight, and so need not be exact.
		return k.State.Running != nil && !resizing(s) && k.RestartCount == p.restarts(turn) && shown != nil && equality.Semantic.DeepEqual(shown.Limits, want.Limits) &&
			(p.whole && s.Status.ObservedGeneration == s.Generation || equality.Semantic.DeepEqual(shown.Requests, want.Requests))
	}
}

// limitsOf returns the memory limit and the CPU quota of one of its cgroups, if that has them.
func (p resizedPod) limitsOf(cgroup string, l limits) (_ string, limited bool) {
	if cgroup == ofPod && !p.whole {
		l.MilliCPU, l.MiB = l.MilliCPU+beside.MilliCPU, l.MiB+beside.MiB
	}
	return fmt.Sprint(l.MiB<<20, " ", l.MilliCPU*100), cgroup == ofContainer || !p.unlimited
}

// weighs reports whether the weight of one of its cgroups follows the request.
func (p resizedPod) weighs(cgroup string) bool { return cgroup == ofPod || !p.whole }

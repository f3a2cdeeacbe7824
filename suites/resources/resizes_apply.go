package resources

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/gates"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "resources.resizes-apply",
	Claim: "A resize up or down, before or after a kubelet restart, reaches the cgroups of the container and of its pod, and restarts only a container that asks for that. " +
		"A memory limit is not lowered below what is in use. Deferred resizes go ahead by priority, then by QoS class, and then by age.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "up-and-down", Workers: 1, Takes: 30 * time.Second, Needs: history.Debugging, Unless: unlessMemoryFalls, UnlessNode: framework.UnlessKubelet(unlessMemoryFalls),
	Cause: resizeInRounds,
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod(judgedHere(h, slices.Sorted(maps.Keys(resizable))), func(c *judge.Case, pod *history.Pod) {
			for turn, l := range rounds[1:] {
				found := c.Mark(fmt.Sprint(pod.Name, " ", turn+1))
				s, p := c.StateAt(pod, found.At), resizable[pod.Name]
				if !c.Expect(p.shows(l, turn+1)(s), "not-resized", s, "Pod %q was resized to %s, and expected to have restarted %d times. Its limits are %s, and it has restarted %d times.",
					pod.Name, limitsOf(new(l.resources(true))), p.restarts(turn+1), limitsOf(s.Container(p.container).Resources), s.Container(p.container).RestartCount) ||
					!c.Expect(maps.Equal(found.Facts, p.cgroups(l)), "cgroup-differs", s, "The memory limits and CPU quotas of pod %q are %v; expected %v.", pod.Name, found.Facts, p.cgroups(l)) {
					return
				}
			}
			c.Fault()
		})
	},
}, deferredOrder, wholePod, belowUse)

// unlessMemoryFalls is for the releases that refuse to lower a memory limit.
func unlessMemoryFalls(component history.Component) string {
	if !component.AtLeast("1.34") {
		return "lowering a limit, and the order of deferred resizes, came in 1.34"
	}
	return gates.UnlessOn(resizeGate)(component)
}

// nextTry is how long a resize may take. A kubelet lowers a memory limit only once it has figures for the container, and tries again at its next sync.
const nextTry = 90 * time.Second

type limits struct{ MilliCPU, MiB int64 }

// rounds are what a container has at first, and after each resize. The kubelet is restarted before the second.
var rounds = []limits{{200, 64}, {300, 128}, {400, 96}, {200, 64}}

// beside is what another container of the pod has throughout.
var beside = limits{100, 32}

func (l limits) resources(asRequests bool) v1.ResourceRequirements {
	share := func(parts int64) v1.ResourceList {
		return v1.ResourceList{v1.ResourceCPU: *resource.NewMilliQuantity(l.MilliCPU/parts, resource.DecimalSI), v1.ResourceMemory: *resource.NewQuantity(l.MiB/parts<<20, resource.BinarySI)}
	}
	if asRequests {
		return v1.ResourceRequirements{Limits: share(1), Requests: share(1)}
	}
	return v1.ResourceRequirements{Limits: share(1), Requests: share(4)}
}

func (l limits) String() string { return fmt.Sprint(l.MiB<<20, " ", l.MilliCPU*100) }

func limitsOf(r *v1.ResourceRequirements) string {
	if r == nil {
		return "not shown"
	}
	return fmt.Sprintf("%s of CPU and %s of memory", r.Limits.Cpu(), r.Limits.Memory())
}

// resizedPod has the container that is resized, and one beside it.
type resizedPod struct {
	container string
	// unlimited leaves the other container, and so the pod, without limits.
	guaranteed, unlimited, restartsForMemory bool
}

const sidecar = "sidecar"

var resizable = map[string]resizedPod{
	guaranteed: {container: workload.Main, guaranteed: true}, "sidecar": {container: sidecar},
	"beside-unlimited": {container: workload.Main, unlimited: true}, "restarts": {container: workload.Main, restartsForMemory: true},
}

func (p resizedPod) describe(name string) *workload.Pod {
	sized := func(k *v1.Container) {
		switch {
		case k.Name == p.container:
			k.Resources = rounds[0].resources(p.guaranteed)
		case !p.unlimited:
			k.Resources = beside.resources(p.guaranteed)
		}
		if p.restartsForMemory {
			k.ResizePolicy = []v1.ContainerResizePolicy{{ResourceName: v1.ResourceMemory, RestartPolicy: v1.RestartContainer}}
		}
	}
	return workload.New(name, sized).Sidecar(sidecar, sized)
}

func (p resizedPod) restarts(turn int) int32 {
	if p.restartsForMemory {
		return int32(turn)
	}
	return 0
}

func (p resizedPod) shows(l limits, turn int) func(history.State) bool {
	return func(s history.State) bool {
		k := s.Container(p.container)
		return k.State.Running != nil && !resizing(s) && k.RestartCount == p.restarts(turn) && equality.Semantic.DeepEqual(k.Resources, new(l.resources(p.guaranteed)))
	}
}

func (p resizedPod) cgroups(l limits) map[string]string {
	if p.unlimited {
		return map[string]string{"container": l.String()}
	}
	return map[string]string{"container": l.String(), "pod": limits{l.MilliCPU + beside.MilliCPU, l.MiB + beside.MiB}.String()}
}

func resizeInRounds(ctx context.Context, r *framework.Run) {
	n, names := r.Node(), resizedHere(ctx, r, slices.Sorted(maps.Keys(resizable)))
	for _, name := range names {
		r.Create(ctx, resizable[name].describe(name).On(n.Name))
	}
	r.Need(ctx, until.Ready(names...))
	for turn := 1; turn < len(rounds); turn++ {
		if turn == 2 {
			n.Inject(ctx, node.KubeletRestart())
		}
		var shown []until.Condition
		for _, name := range names {
			p := resizable[name]
			resources, err := json.Marshal(rounds[turn].resources(p.guaranteed))
			framework.Must(err)
			list := map[string]string{workload.Main: "containers", sidecar: "initContainers"}[p.container]
			r.Patch(ctx, name, fmt.Sprintf(`{"spec": {%q: [{"name": %q, "resources": %s}]}}`, list, p.container, resources), "resize")
			shown = append(shown, until.Pods("resized", p.shows(rounds[turn], turn), name))
		}
		resized := r.AwaitFor(ctx, nextTry, shown...)
		for _, name := range names {
			p := resizable[name]
			found := map[string]string{"container": strings.Join(strings.Fields(framework.Fact(r.Exec(ctx, name, p.container, "sh", "-c", ownLimits))), " ")}
			if !p.unlimited {
				found["pod"] = n.PodLimits(ctx, name)
			}
			r.Note(ctx, fmt.Sprint(name, " ", turn), found)
		}
		if !resized {
			return
		}
	}
}

// ownLimits prints a container's memory limit and CPU quota, on either version of cgroups.
const ownLimits = `(` + memoryLimit + `); cd /sys/fs/cgroup; (cat cpu.max || cat cpu/cpu.cfs_quota_us) 2>/dev/null | cut -d ' ' -f 1`

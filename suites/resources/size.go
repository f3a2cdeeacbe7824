package resources

import (
	"context"
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

// size is what a status says of a container's memory, and of a resize that waits.
type size struct{ Allocated, Limit, Pending string }

var small, large = size{Allocated: "16Mi", Limit: "64Mi"}, size{Allocated: "32Mi", Limit: "128Mi"}

func sizeOf(s history.State) size {
	status := s.Container(workload.Main)
	found := size{Allocated: status.AllocatedResources.Memory().String(), Pending: s.Condition(v1.PodResizePending).Reason}
	if status.Resources != nil {
		found.Limit = status.Resources.Limits.Memory().String()
	}
	return found
}

func (want size) bytes() string { return fmt.Sprint(new(resource.MustParse(want.Limit)).Value()) }

func (want size) shownIn(s history.State) bool { return sizeOf(s) == want }

func (want size) shownBy(pod string) until.Condition {
	return until.Pods(fmt.Sprintf("showing %+v", want), want.shownIn, pod)
}

func smallSize(c *v1.Container) {
	c.Resources.Requests = v1.ResourceList{v1.ResourceCPU: resource.MustParse("10m"), v1.ResourceMemory: resource.MustParse(small.Allocated)}
	c.Resources.Limits = v1.ResourceList{v1.ResourceMemory: resource.MustParse(small.Limit)}
}

func smallPod(name string) *workload.Pod { return workload.New(name, smallSize) }

func enlarge(ctx context.Context, r *framework.Run, pod, cpu string) {
	const patch = `{"spec": {"containers": [{"name": %q, "resources": {"requests": {"cpu": %q, "memory": %q}, "limits": {"memory": %q}}}]}}`
	r.Patch(ctx, pod, fmt.Sprintf(patch, workload.Main, cpu, large.Allocated, large.Limit), "resize")
}

// memoryLimit prints a container's own, on either version of cgroups.
const memoryLimit = `cd /sys/fs/cgroup; [ ! -d memory ] || cd memory; cat memory.max 2>/dev/null || cat memory.limit_in_bytes`

func cgroupLimits(ctx context.Context, r *framework.Run, canExec bool, pods ...string) map[string]string {
	limits := map[string]string{}
	for _, pod := range pods {
		if canExec {
			limits[pod] = strings.TrimSpace(framework.Fact(r.Exec(ctx, pod, workload.Main, "sh", "-c", memoryLimit)))
		}
	}
	return limits
}

// podMemoryLimit returns that of the cgroup of all of a pod.
func podMemoryLimit(ctx context.Context, n *framework.Node, pod string) string {
	limit, _, _ := strings.Cut(n.PodLimits(ctx, pod), " ")
	return limit
}

// expectCgroup takes a mark that has the facts of cgroupLimits.
func (want size) expectCgroup(c *judge.Case, pod *history.Pod, found history.Mark) {
	bytes := want.bytes()
	c.Expect(found.Facts[pod.Name] == bytes, "cgroup-differs", c.StateAt(pod, found.At), "The cgroup of pod %q limits memory to %q; expected %q.", pod.Name, found.Facts[pod.Name], bytes)
}

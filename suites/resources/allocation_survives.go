// Package resources checks that what a node has granted to a pod outlasts faults.
package resources

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/faults"
	"github.com/podproof/podproof/suites/internal/gates"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "resources.allocation-survives",
	Claim: "A resize that is done or deferred keeps its allocation through faults, and the container's cgroup agrees with its status. " +
		"The deferred one goes ahead once there is room, and a finished pod takes none.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 40 * time.Second, Hazards: faults.CutsPower, Unless: gates.UnlessOn("InPlacePodVerticalScaling"),
	Cause: resizeThenFault,
	Judge: func(j *judge.Judge, h *history.History) {
		for _, fault := range faults.All() {
			j.Case(fault.Name, func(c *judge.Case) {
				faults.Proven(c, h, fault.Name)
				c.Keeps(c.Pod(blocker), lifecycle.ContainersKept, lifecycle.Admission)
				kept := slices.DeleteFunc([]string{done, deferred}, func(pod string) bool { return !c.Keeps(c.Pod(pod), lifecycle.ContainersKept, lifecycle.NoUnexplained) })
				for _, pod := range kept {
					s, want := c.StateAt(c.Pod(pod), c.Mark(fault.Name).At), granted[pod]
					c.Expect(want.shownIn(s), "allocation-changed", s, "After the %s, pod %q shows %+v; expected %+v.", fault.Name, pod, sizeOf(s), want)
				}
			})
		}
		j.Case("cgroups", func(c *judge.Case) {
			c.Needs(history.Debugging)
			for _, fault := range faults.All() {
				found := c.Mark(fault.Name)
				for _, pod := range []string{done, deferred} {
					want := fmt.Sprint(new(resource.MustParse(granted[pod].Limit)).Value())
					c.Expect(found.Facts[pod] == want, "cgroup-differs", c.StateAt(c.Pod(pod), found.At),
						"After the %s, the cgroup of pod %q limits memory to %q; expected %q.", fault.Name, pod, found.Facts[pod], want)
				}
			}
		})
		j.Case("room", func(c *judge.Case) {
			s := c.StateAt(c.Pod(deferred), c.Mark("room").At)
			c.Expect(large.shownIn(s), "still-deferred", s, "There is room for the resize of pod %q, and it shows %+v.", deferred, sizeOf(s))
		})
	},
})

const blocker, done, deferred = "blocker", "done", "deferred"

// size is what a status says of a container's memory, and of a resize that waits.
type size struct{ Allocated, Limit, Pending string }

var (
	small, large = size{Allocated: "16Mi", Limit: "64Mi"}, size{Allocated: "32Mi", Limit: "128Mi"}
	granted      = map[string]size{done: large, deferred: {small.Allocated, small.Limit, v1.PodReasonDeferred}}
)

func sizeOf(s history.State) size {
	status := s.Container(workload.Main)
	found := size{Allocated: status.AllocatedResources.Memory().String(), Pending: s.Condition(v1.PodResizePending).Reason}
	if status.Resources != nil {
		found.Limit = status.Resources.Limits.Memory().String()
	}
	return found
}

func (want size) shownIn(s history.State) bool { return sizeOf(s) == want }

func (want size) shownBy(pod string) until.Condition {
	return until.Pods(fmt.Sprintf("showing %+v", want), want.shownIn, pod)
}

// retryDelay is how long a deferred resize may wait once there is room. Before 1.34, only the pod's own next sync tried it again.
func retryDelay(r *framework.Run) (delay time.Duration) {
	r.View(func(h *history.History) {
		if !h.Kubelets[0].AtLeast("1.34") {
			delay = 90 * time.Second
		}
	})
	return delay
}

// memoryLimit prints a container's own, on either version of cgroups.
const memoryLimit = `cd /sys/fs/cgroup; [ ! -d memory ] || cd memory; cat memory.max 2>/dev/null || cat memory.limit_in_bytes`

func resizeThenFault(ctx context.Context, r *framework.Run) {
	n := r.Node()
	most := n.Most(v1.ResourceCPU)
	requests := workload.Requests(v1.ResourceList{v1.ResourceCPU: resource.MustParse("10m"), v1.ResourceMemory: resource.MustParse(small.Allocated)})
	limits := workload.Limits(v1.ResourceList{v1.ResourceMemory: resource.MustParse(small.Limit)})
	// A restarted kubelet that counted this pod, which is the oldest, would find no room for the blocker.
	r.Need(ctx, until.Terminal(r.Create(ctx, workload.New("finished", workload.Runs(0), workload.Requests(most)).On(n.Name).Once())...))
	r.NextSecond(ctx)
	pods := r.Start(ctx, workload.New(blocker, workload.Requests(most)).On(n.Name), workload.New(done, requests, limits).On(n.Name), workload.New(deferred, requests, limits).On(n.Name))
	for pod, cpu := range map[string]string{done: "20m", deferred: most.Cpu().String()} {
		const patch = `{"spec": {"containers": [{"name": %q, "resources": {"requests": {"cpu": %q, "memory": %q}, "limits": {"memory": %q}}}]}}`
		r.Patch(ctx, pod, fmt.Sprintf(patch, workload.Main, cpu, large.Allocated, large.Limit), "resize")
	}
	asGranted := until.All(granted[done].shownBy(done), granted[deferred].shownBy(deferred))
	r.Need(ctx, asGranted)

	canExec := n.Offers(ctx, history.Debugging)
	faults.Through(ctx, r, pods, func(fault node.Fault) bool {
		n.Settle(ctx)
		kept, cgroups := r.Await(ctx, asGranted), map[string]string{}
		for pod := range granted {
			if canExec {
				cgroups[pod] = strings.TrimSpace(framework.Fact(r.Exec(ctx, pod, workload.Main, "sh", "-c", memoryLimit)))
			}
		}
		r.Note(ctx, fault.Name, cgroups)
		return kept
	})
	r.Delete(ctx, blocker)
	r.Need(ctx, until.Gone(blocker))
	r.AwaitFor(ctx, retryDelay(r), large.shownBy(deferred))
	r.Mark(ctx, "room")
}

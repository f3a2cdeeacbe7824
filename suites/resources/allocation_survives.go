// Package resources checks that what a node has granted to a pod outlasts faults.
package resources

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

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
	Claim: "A resize that is done, under way or deferred keeps its allocation through faults, and the cgroups of the container and of its pod agree with its status. " +
		"The deferred one goes ahead once there is room, and a finished pod takes none.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 50 * time.Second, Hazards: faults.CutsPower, Unless: gates.UnlessOn(resizeGate),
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
				if s := c.StateAt(c.Pod(deferred), c.Mark(fault.Name).At); slices.Contains(kept, deferred) {
					limit := cmp.Or(s.Container(sidecar).Resources, &v1.ResourceRequirements{}).Limits.Memory().String()
					c.Expect(limit == small.Limit, "allocation-changed", s, "After the %s, the resize of pod %q is deferred, and its sidecar has a limit of %s; expected %s.", fault.Name, deferred, limit, small.Limit)
				}
				if found := c.Mark(fault.Name); slices.Contains(kept, done) {
					c.Expect(found.Facts[ofPod] == large.bytes(), "cgroup-differs", c.StateAt(c.Pod(done), found.At),
						"After the %s, the cgroup of all of pod %q limits memory to %q; expected %q.", fault.Name, done, found.Facts[ofPod], large.bytes())
				}
			})
		}
		j.Case("cgroups", func(c *judge.Case) {
			c.Needs(history.Debugging)
			for _, fault := range faults.All() {
				found := c.Mark(fault.Name)
				for _, pod := range []string{done, deferred} {
					granted[pod].expectCgroup(c, c.Pod(pod), found)
				}
			}
		})
		j.Case("room", func(c *judge.Case) {
			s := c.StateAt(c.Pod(deferred), c.Mark("room").At)
			c.Expect(large.shownIn(s), "still-deferred", s, "There is room for the resize of pod %q, and it shows %+v.", deferred, sizeOf(s))
		})
	},
}, underWay)

const resizeGate = "InPlacePodVerticalScaling"

const blocker, done, deferred = "blocker", "done", "deferred"

var granted = map[string]size{done: large, deferred: {small.Allocated, small.Limit, v1.PodReasonDeferred}}

// retryDelay is how long a deferred resize may wait once there is room. Before 1.34, only the pod's own next sync tried it again.
func retryDelay(r *framework.Run) (delay time.Duration) {
	r.View(func(h *history.History) {
		if !h.Kubelets[0].AtLeast("1.34") {
			delay = 90 * time.Second
		}
	})
	return delay
}

func resizeThenFault(ctx context.Context, r *framework.Run) {
	n := r.Node()
	most := n.Most(v1.ResourceCPU)
	// A restarted kubelet that counted this pod, which is the oldest, would find no room for the blocker.
	r.Need(ctx, until.Terminal(r.Create(ctx, workload.New("finished", workload.Runs(0), workload.Requests(most)).On(n.Name).Once())...))
	r.NextSecond(ctx)
	pods := r.Start(ctx, workload.New(blocker, workload.Requests(most)).On(n.Name), smallPod(done).On(n.Name), smallPod(deferred).Sidecar(sidecar, smallSize).On(n.Name))
	enlarge(ctx, r, done, "20m")
	enlarge(ctx, r, deferred, most.Cpu().String())
	// This would fit, but a pod's resize is granted as a whole.
	r.Patch(ctx, deferred, fmt.Sprintf(`{"spec": {"initContainers": [{"name": %q, "resources": {"limits": {"memory": %q}}}]}}`, sidecar, large.Limit), "resize")
	asGranted := until.All(granted[done].shownBy(done), granted[deferred].shownBy(deferred))
	r.Need(ctx, asGranted)

	canExec := n.Offers(ctx, history.Debugging)
	faults.Through(ctx, r, pods, func(fault node.Fault) bool {
		kept := r.Await(ctx, asGranted)
		n.Resync(ctx)
		kept = kept && r.Await(ctx, asGranted)
		found := cgroupLimits(ctx, r, canExec, done, deferred)
		found[ofPod] = podMemoryLimit(ctx, n, done)
		r.Note(ctx, fault.Name, found)
		return kept
	})
	r.Delete(ctx, blocker)
	r.Need(ctx, until.Gone(blocker))
	r.AwaitFor(ctx, retryDelay(r), large.shownBy(deferred))
	r.Mark(ctx, "room")
}

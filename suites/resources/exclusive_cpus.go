package resources

import (
	"context"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/cpuset"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "resources.exclusive-cpus",
	Claim: "A container keeps its exclusive CPU through faults, no other runs on it, and the pod-resources API agrees. " +
		"It keeps what the memory manager has set aside for it too. The CPU of a pod that is deleted while the kubelet is down is free again.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 50 * time.Second, Hazards: []guarantee.Hazard{guarantee.PowerCut, guarantee.KubeletSettings}, Needs: history.ExclusiveCPUs,
	Cause: pinThenFault,
	Judge: func(j *judge.Judge, h *history.History) {
		j.Case("older-pod", func(c *judge.Case) { expectExclusive(c, c.Pod("pinned"), c.Mark("older")) })
		for _, fault := range faults.All() {
			j.Case(fault.Name, func(c *judge.Case) {
				faults.Proven(c, h, fault.Name)
				if pod := c.Pod("pinned"); c.Keeps(pod, lifecycle.ContainersKept, lifecycle.NoUnexplained, lifecycle.RestartPolicy) {
					before, after := c.Mark("before").Facts[own], c.Mark(fault.Name)
					expectExclusive(c, pod, after)
					c.Expect(after.Facts[own] == before, "cpu-changed", c.StateAt(pod, after.At), "Pod %q ran on CPU %s, and now runs on %s.", pod.Name, before, after.Facts[own])
				}
			})
		}
		j.Case("memory", func(c *judge.Case) {
			if _, static := h.Mark(memoryPinned); !static {
				c.NotApplicable("the node does not say what memory its first NUMA node has")
			}
			for _, fault := range faults.All() {
				found := c.Mark(fault.Name)
				c.Expect(found.Facts[setAside] == small.bytes(), "memory-not-set-aside", c.StateAt(c.Pod("pinned"), found.At),
					"After the %s, the pod-resources API has %q bytes of memory for pod %q; expected %s.", fault.Name, found.Facts[setAside], "pinned", small.bytes())
			}
		})
		j.EachPod([]string{"successor"}, func(c *judge.Case, pod *history.Pod) {
			s := c.StateAt(pod, c.Mark("decided").At)
			if c.Expect(s.Ready(), "not-freed", s, "Pod %q did not get the CPU of a pod that has gone: %s", pod.Name, s.Status.Message) {
				found := c.Mark(pod.Name)
				expectExclusive(c, pod, found)
				c.Expect(found.Facts[own] == c.Mark("before").Facts[own], "not-freed", s, "Pod %q did not get the first free CPU, but %s.", pod.Name, found.Facts[own])
			}
		})
	},
})

// The facts of a look at the CPUs: those that the pinned container may run on, those that another may, and those that the pod-resources API has for the first.
const own, others, listed = "own", "others", "listed"

// setAside is the fact that has that container's memory, and memoryPinned the mark which says that the memory manager has its static policy.
const setAside, memoryPinned = "memory", "memory-pinned"

// staticMemory reserves as much as the other settings and the eviction threshold do between them, which that policy demands.
const staticMemory = `{"memoryManagerPolicy": "Static", "reservedMemory": [{"numaNode": 0, "limits": {"memory": "100Mi"}}],
	"kubeReserved": {"memory": "50Mi"}, "systemReserved": {"memory": "0"}}`

func cpusIn(facts map[string]string) (pinned, shared cpuset.CPUSet, read bool) {
	pinned, pinnedErr := cpuset.Parse(facts[own])
	shared, sharedErr := cpuset.Parse(facts[others])
	return pinned, shared, pinnedErr == nil && sharedErr == nil && !shared.IsEmpty()
}

func expectExclusive(c *judge.Case, pod *history.Pod, look history.Mark) {
	s := c.StateAt(pod, look.At)
	pinned, shared, read := cpusIn(look.Facts)
	c.Given(read, "the CPUs could not be read: %q and %q", look.Facts[own], look.Facts[others])
	c.Expect(pinned.Size() == 1, "not-pinned", s, "Pod %q asked for one CPU, and runs on %s.", pod.Name, pinned)
	c.Expect(pinned.Intersection(shared).IsEmpty(), "cpu-shared", s, "Pod %q has CPU %s, and another pod runs on %s.", pod.Name, pinned, shared)
	c.Expect(look.Facts[listed] == look.Facts[own], "listed-wrongly", s, "Pod %q runs on CPU %s, and the pod-resources API says %q.", pod.Name, pinned, look.Facts[listed])
}

func pinThenFault(ctx context.Context, r *framework.Run) {
	n := r.Node()
	settings := node.KubeletSettings{CPUManagerPolicy: "static", KubeReserved: map[string]string{"cpu": "1m"}}
	if n.Has(ctx, "/sys/devices/system/node/node0/meminfo") {
		settings.Fields, settings.EvictionHard = []byte(staticMemory), map[string]string{"memory.available": "50Mi"}
		r.Mark(ctx, memoryPinned)
	}
	n.Configure(ctx, settings)
	whole := v1.ResourceList{v1.ResourceCPU: resource.MustParse("1"), v1.ResourceMemory: resource.MustParse(small.Limit)}
	pinned := func(name string) *workload.Pod {
		return workload.New(name, workload.Requests(whole), workload.Limits(whole)).On(n.Name)
	}
	cpusOf := func(pod string) string {
		return strings.TrimSpace(framework.Fact(r.Exec(ctx, pod, workload.Main, "sed", "-n", "s/^Cpus_allowed_list://p", "/proc/self/status")))
	}
	// A new pod shows at once what the kubelet takes to be shared. An older one is only brought into line every ten seconds.
	look := func(name, pod string) {
		other := r.Start(ctx, workload.New("beside-"+name).On(n.Name))[0]
		held := n.PodResources(ctx)
		r.Note(ctx, name, map[string]string{own: cpusOf(pod), others: cpusOf(other), listed: held[pod], setAside: held[pod+"/memory"]})
	}
	r.Start(ctx, workload.New("older").On(n.Name))
	pods := r.Start(ctx, pinned("pinned"))
	n.NoteWhen(ctx, "older", func() map[string]string {
		return map[string]string{own: cpusOf("pinned"), others: cpusOf("older"), listed: n.PodResources(ctx)["pinned"]}
	}, func(found map[string]string) bool {
		pinned, shared, read := cpusIn(found)
		return read && pinned.Intersection(shared).IsEmpty()
	})
	look("before", "pinned")
	faults.Through(ctx, r, pods, func(fault node.Fault) bool {
		look(fault.Name, "pinned")
		return true
	})
	n.During(ctx, node.KubeletKill(), func() { r.DeleteWithGrace(ctx, "pinned", 0) })
	n.AwaitDeath(ctx, "pinned", workload.Main)
	r.Await(ctx, until.Decided(r.Create(ctx, pinned("successor"))...))
	r.Mark(ctx, "decided")
	var admitted bool
	if r.View(func(h *history.History) { admitted = until.Ready("successor").Met(h) }); admitted {
		look("successor", "successor")
	}
}

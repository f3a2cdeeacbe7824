package resources

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/suites/internal/gates"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "resources.resizes-apply",
	Claim: "A resize of limits or requests, up or down, before or after a kubelet restart or during a back-off, reaches the cgroups of the container and of its pod, and restarts only a container that asks for that for the resource. " +
		"A memory limit is not lowered below what is in use. Deferred resizes go ahead by priority, then by QoS class, and then by age.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "up-and-down", Workers: 1, Takes: 30 * time.Second, Needs: history.Debugging, Unless: unlessMemoryFalls, UnlessNode: framework.UnlessKubelet(unlessMemoryFalls),
	Cause: func(ctx context.Context, r *framework.Run) { resizeInRounds(ctx, r, resizedHere(ctx, r, byContainer)) },
	Judge: func(j *judge.Judge, h *history.History) { j.EachPod(judgedHere(h, byContainer), judgeRounds) },
}, deferredOrder, framework.Spec{
	Name: "whole-pod", Workers: 1, Takes: 15 * time.Second, Needs: history.Debugging, Unless: unlessPodsResize, UnlessNode: framework.UnlessKubelet(unlessPodsResize),
	Cause: func(ctx context.Context, r *framework.Run) { resizeInRounds(ctx, r, []string{whole}) },
	Judge: func(j *judge.Judge, _ *history.History) { j.EachPod([]string{whole}, judgeRounds) },
}, belowUse, inBackOff)

var unlessPodsResize = gates.UnlessOn("InPlacePodLevelResourcesVerticalScaling")

// unlessMemoryFalls is for the releases that refuse to lower a memory limit.
func unlessMemoryFalls(component history.Component) string {
	if !component.AtLeast("1.34") {
		return "lowering a limit, and the order of deferred resizes, came in 1.34"
	}
	return gates.UnlessOn(resizeGate)(component)
}

// nextTry is how long a resize may take. A kubelet lowers a memory limit only once it has figures for the container, and tries again at its next sync.
const nextTry = 90 * time.Second

// rounds are what a container has at first, and after each resize. The kubelet is restarted before the second, and the last changes only the request for CPU.
var rounds = []limits{{200, 64, 50}, {300, 128, 75}, {400, 96, 100}, {200, 64, 50}, {200, 64, 100}}

// The facts of a round: what the cgroups of the container and of the pod have, each as the memory limit, the CPU quota and the CPU weight.
const ofContainer, ofPod = "container", "pod"

// ownLimits prints the first of them, on either version of cgroups.
const ownLimits = `(` + memoryLimit + `); cd /sys/fs/cgroup; (cat cpu.max cpu.weight || cat cpu/cpu.cfs_quota_us cpu/cpu.shares) 2>/dev/null | cut -d ' ' -f 1`

func resizeInRounds(ctx context.Context, r *framework.Run, names []string) {
	n := r.Node()
	for _, name := range names {
		r.Create(ctx, resizable[name].describe(name).On(n.Name))
	}
	r.Need(ctx, until.Ready(names...))
	for turn := range rounds {
		if turn == 2 {
			n.Inject(ctx, node.KubeletRestart())
		}
		var shown []until.Condition
		for _, name := range names {
			r.Patch(ctx, name, resizable[name].patch(turn), "resize")
			shown = append(shown, until.Pods("resized", resizable[name].shows(turn), name))
		}
		resized := r.AwaitFor(ctx, nextTry, shown...)
		for _, name := range names {
			own := strings.Fields(framework.Fact(r.Exec(ctx, name, resizable[name].container, "sh", "-c", ownLimits)))
			r.Note(ctx, fmt.Sprint(name, " ", turn), map[string]string{ofContainer: strings.Join(own, " "), ofPod: n.PodLimits(ctx, name)})
		}
		if !resized {
			return
		}
	}
}

func judgeRounds(c *judge.Case, pod *history.Pod) {
	p, weights := resizable[pod.Name], map[string]int{}
	for turn, l := range rounds {
		found := c.Mark(fmt.Sprint(pod.Name, " ", turn))
		s := c.StateAt(pod, found.At)
		if !c.Expect(p.shows(turn)(s), "not-resized", s, "Pod %q was resized to %s, and expected to have restarted %d times. It has %s, and has restarted %d times.",
			pod.Name, resourcesText(new(l.resources(p.guaranteed))), p.restarts(turn), resourcesText(p.resourcesIn(s)), s.Container(p.container).RestartCount) {
			return
		}
		for _, cgroup := range []string{ofContainer, ofPod} {
			var bytes, quota string
			var weight int
			_, _ = fmt.Sscan(found.Facts[cgroup], &bytes, &quota, &weight) // What it cannot read matches nothing.
			want, limited := p.limitsOf(cgroup, l)
			// Runtimes turn a request into a weight on scales of their own, so only its direction is judged.
			rise := cmp.Compare(p.request(turn), p.request(max(turn-1, 0)))
			if limited && !c.Expect(bytes+" "+quota == want, "cgroup-differs", s, "The %s's cgroup of pod %q has %q; expected the memory limit and CPU quota %s.", cgroup, pod.Name, found.Facts[cgroup], want) ||
				turn > 0 && p.weighs(cgroup) && !c.Expect(cmp.Compare(weight, weights[cgroup]) == rise, "weight-differs", s,
					"The request of pod %q went from %dm to %dm, and the CPU weight of the %s's cgroup from %d to %d.", pod.Name, p.request(turn-1), p.request(turn), cgroup, weights[cgroup], weight) {
				return
			}
			weights[cgroup] = weight
		}
	}
	c.Fault()
}

package reboot

import (
	"context"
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
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "reboot.phase-follows-init",
	Claim: "After a power cut, an Always pod is Pending for as long as its init containers run again.",
	Reach: guarantee.WholeNode,
}, framework.Spec{
	Name: "power-cut", Workers: 1, Takes: 30 * time.Second, Hazards: cutsPower,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		pods := r.Start(ctx,
			workload.New("one-init").Init("first", held).On(n.Name),
			workload.New("two-inits").Init("first", held).Init("second", held).On(n.Name),
			workload.New("init-and-sidecar").Init("first", held).Sidecar("sidecar").On(n.Name))
		before := r.Mark(ctx, "ready")
		n.Inject(ctx, node.PowerCut())
		// One pod at a time: a kubelet that is busy sending another pod's status skips a short-lived one.
		for _, pod := range pods {
			release(ctx, r, before, "first", pod)
			if pod == "two-inits" {
				release(ctx, r, before, "second", pod)
			}
			r.Await(ctx, until.Running(pod, workload.Main, 1))
		}
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"one-init", "two-inits", "init-and-sidecar"}, judgePhase)
	},
})

func judgePhase(c *judge.Case, pod *history.Pod) {
	since := pod.States.After(c.Fault().Begin)
	began, ok := since.First(initRunning)
	c.Given(ok && sinceCut(c, pod).Starts("first") > 0, "the init containers of pod %q did not run again", pod.Name)

	wasPending := false
	for _, s := range since.From(began.At) {
		switch pending := s.Status.Phase == v1.PodPending; {
		case initRunning(s), !initDone(s) && !wasPending:
			c.Expect(pending, "not-pending", s, "Pod %q is %s while its init containers run.", pod.Name, s.Status.Phase)
			wasPending = pending
		case !initDone(s):
			c.Expect(pending, "phase-flaps", s, "Pod %q went from Pending to %s between two of its init containers.", pod.Name, s.Status.Phase)
		}
	}
	final := c.Final(pod)
	c.Expect(final.Status.Phase == v1.PodRunning, "not-running", final, "Pod %q is %s after its init containers have run.", pod.Name, final.Status.Phase)
}

// initRunning reports whether a plain init container is running.
func initRunning(s history.State) bool {
	return slices.ContainsFunc(s.Spec.InitContainers, func(c v1.Container) bool {
		return c.RestartPolicy == nil && s.Container(c.Name).State.Running != nil
	})
}

// initDone reports whether every init container has run, or as a sidecar
// started, since the power cut. Each had run just once before it.
func initDone(s history.State) bool {
	return !slices.ContainsFunc(s.Status.InitContainerStatuses, func(c v1.ContainerStatus) bool {
		return c.RestartCount == 0 || c.State.Waiting != nil
	})
}

package shutdown

import (
	"context"
	"slices"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// createWithVolume gives the pod a claim of its own name, if the kubelet waits for unmounts and the driver outlasts the shutdown.
func createWithVolume(ctx context.Context, r *framework.Run, pod *workload.Pod) {
	n := r.Node()
	if !n.Offers(ctx, history.Drivers) || !n.Kubelet().AtLeast("1.32") || framework.UnlessPowerCutIsSimulated(ctx, n) != "" {
		r.Create(ctx, pod)
		return
	}
	driver := n.AddCSIDriver(ctx, pod.Name())
	r.Create(ctx, pod.VolumeClaim(pod.Name()))
	driver.Attach(ctx)
}

// judgeUnmount takes a pod whose group has time to spare, and one of the next group, which is where a real driver would be.
func judgeUnmount(c *judge.Case, h *history.History, pod, next *history.Pod, period time.Duration) {
	if c.Needs(history.Drivers); len(c.Final(pod).Claims()) == 0 {
		c.NotApplicable("it needs a kubelet from 1.32 on, and a shutdown that is simulated")
	}
	terms := next.Journal.Did(history.Term)
	c.Given(len(terms) > 0, "pod %q got no SIGTERM", next.Name)
	unmounted := slices.ContainsFunc(h.Calls, func(call history.Call) bool {
		return call.Method == protocol.Unpublish && call.Error == "" && call.At.Before(terms[0].At)
	})
	own := pod.Journal.Did(history.Term)
	c.Given(unmounted || len(own) > 0 && terms[0].Since(own[0]) < period-slack, "the group of pod %q may have run out of time", pod.Name)
	c.Expect(unmounted, "stopped-before-unmount", terms[0], "Pod %q got SIGTERM while the volume of pod %q, of the group before, was still mounted.", next.Name, pod.Name)
}

package device

import (
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/witness/protocol"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/calls"
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "device.after-power-cut",
	Claim: "After a power cut no container starts without its device, whether the device plugin stays down or comes back at once. " +
		"The device of a pod that is rejected then is free again.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "either-first", Workers: 1, Takes: 50 * time.Second, Hazards: faults.CutsPower, Needs: history.Drivers,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		plugin := n.AddDevicePlugin(ctx)
		all := workload.Devices(len(protocol.Devices))
		decided := func(pod string, runs int) bool {
			defer r.Mark(ctx, fmt.Sprint(pod, runs))
			return r.Await(ctx, until.Any(ran(runs, pod), until.Terminal(pod)))
		}
		r.Need(ctx, ran(1, r.Create(ctx, workload.New("plugin-down", all).On(n.Name))...))
		plugin.Stop(ctx)
		n.Inject(ctx, node.PowerCut())
		decided("plugin-down", 2)
		plugin.Start(ctx)
		if !awaitOffer(ctx, r) {
			return
		}

		r.Create(ctx, workload.New("plugin-up", all).On(n.Name))
		if decided("plugin-up", 1) {
			plugin.CutPower(ctx)
			decided("plugin-up", 2)
		}
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{"plugin-down", "plugin-up"}, func(c *judge.Case, pod *history.Pod) {
			c.Fault()
			calls.ExpectOrder(c, h, pod)
			expectSameDevices(c, pod.Journal, len(protocol.Devices))
			c.Keeps(pod, lifecycle.ContainersKept)
			s := c.StateAt(pod, c.Mark(pod.Name+"2").At)
			c.Expect(s.Terminal() || pod.Journal.Starts(workload.Main) > 1, "neither-started-nor-rejected", s, "Pod %q was left waiting after the power cut.", pod.Name)
			if pod.Name == "plugin-up" && s.Terminal() {
				c.Note("The kubelet was quicker than the plugin, so no pod got its device back after a power cut.")
			}
		})
		j.Case(offered, expectOffer)
		j.Case("freed", func(c *judge.Case) {
			at := c.Mark("plugin-up1").At
			c.Given(c.StateAt(c.Pod("plugin-down"), at).Terminal(), "the first pod had not been rejected")
			s := c.StateAt(c.Pod("plugin-up"), at)
			c.Expect(s.Status.Phase == v1.PodRunning, "not-freed", s, "Pod %q did not get the devices of a rejected pod: %s", s.Name, s.Status.Message)
		})
	},
})

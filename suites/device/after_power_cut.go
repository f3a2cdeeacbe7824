package device

import (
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
	"github.com/podproof/podproof/internal/witness/protocol"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/calls"
	"github.com/podproof/podproof/suites/internal/faults"
)

// racers each meet a power cut with the plugin up, until one gets its devices back. A kubelet may admit its pods just before the
// plugin has registered, which is a known bug. It rarely does, so one that does each time has lost its devices.
var racers = []string{"plugin-up", "plugin-up-2", "plugin-up-3", "plugin-up-4", "plugin-up-5"}

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "device.after-power-cut",
	Claim: "After a power cut no container starts without its device, whether the device plugin stays down or comes back at once. If it is back first, a pod gets its devices. " +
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

		again := false
		r.View(func(h *history.History) { again = pluginStaysUp(h) })
		for _, pod := range racers {
			if r.Create(ctx, workload.New(pod, all).On(n.Name)); !decided(pod, 1) || r.Latest(pod).Terminal() {
				return
			}
			if plugin.CutPower(ctx); !decided(pod, 2) || !r.Latest(pod).Terminal() || !again {
				return
			}
		}
	},
	Judge: func(j *judge.Judge, h *history.History) {
		raced := slices.DeleteFunc(slices.Clone(racers), func(pod string) bool { return pod != racers[0] && len(h.Pod(pod).States) == 0 })
		j.EachPod(append([]string{"plugin-down"}, raced...), func(c *judge.Case, pod *history.Pod) {
			c.Fault()
			calls.ExpectOrder(c, h, pod)
			expectSameDevices(c, pod.Journal, len(protocol.Devices))
			c.Keeps(pod, lifecycle.ContainersKept)
			s := c.StateAt(pod, c.Mark(pod.Name+"2").At)
			c.Expect(s.Terminal() || pod.Journal.Starts(workload.Main) > 1, "neither-started-nor-rejected", s, "Pod %q was left waiting after the power cut.", pod.Name)
			if pod.Name == racers[0] && !pluginStaysUp(h) && s.Terminal() {
				c.Note("The plugin started later than the kubelet, so no pod got its device back after a power cut.")
			}
		})
		if pluginStaysUp(h) {
			j.Case("given-back", func(c *judge.Case) {
				s := c.Final(c.Pod(raced[len(raced)-1]))
				c.Given(!s.Terminal() || len(raced) == len(racers), "the spec ended before its last power cut")
				c.Expect(!s.Terminal(), "never-given-back", s, "The plugin stayed up through %d power cuts, and no pod got its devices back: %s", len(racers), s.Status.Message)
			})
		}
		j.Case(offered, expectOffer)
		j.Case("freed", func(c *judge.Case) {
			at := c.Mark("plugin-up1").At
			c.Given(c.StateAt(c.Pod("plugin-down"), at).Terminal(), "the first pod had not been rejected")
			s := c.StateAt(c.Pod("plugin-up"), at)
			c.Expect(s.Status.Phase == v1.PodRunning, "not-freed", s, "Pod %q did not get the devices of a rejected pod: %s", s.Name, s.Status.Message)
		})
	},
})

// pluginStaysUp is false on a node that really boots, where the plugin is started only once the kubelet answers.
func pluginStaysUp(h *history.History) bool { return len(h.Faults) > 0 && h.Faults[0].Simulated }

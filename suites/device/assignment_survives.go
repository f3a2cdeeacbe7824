package device

import (
	"context"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/calls"
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "device.assignment-survives",
	Claim: "A pod keeps its device plugin's devices through a restart of the kubelet, the runtime or the plugin, and no device has two holders, even in one pod. " +
		"Those of a pod that has finished or gone are free again, and none is offered that is unhealthy, or whose plugin has stopped. " +
		"A plugin that asks for it is called before each start of a container.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-restart", Workers: 1, Takes: 55 * time.Second, Needs: history.Drivers,
	Cause: restartUnderHolders,
	Judge: func(j *judge.Judge, h *history.History) {
		j.Case("registered", func(c *judge.Case) {
			for _, fault := range []node.Fault{node.KubeletRestart(), node.KubeletKill()} {
				if !calls.ExpectRegistered(c, h, faults.Proven(c, h, fault.Name).Begin) {
					return
				}
			}
			if calls.ExpectRegistered(c, h, c.Mark(framework.DriverRestarted).At) {
				calls.ExpectRegistered(c, h, c.Mark("down-again").At)
			}
		})
		j.Case(offered, expectOffer)
		j.Case(withdrawn, expectWithdrawal)
		j.EachPod([]string{"leaves"}, func(c *judge.Case, pod *history.Pod) { expectSameDevices(c, pod.Journal, 1) })
		j.EachPod([]string{"holder"}, func(c *judge.Case, pod *history.Pod) {
			calls.ExpectOrder(c, h, pod)
			if held := expectSameDevices(c, pod.Journal, 1); c.Keeps(pod, lifecycle.ContainersKept, lifecycle.NoUnexplained, lifecycle.RestartPolicy) {
				for _, name := range []string{"without-plugin", "with-plugin", "at-the-end"} {
					listed := c.Mark(name)
					c.Expect(listed.Facts[pod.Name] == held, "listed-wrongly", c.StateAt(pod, listed.At),
						"Pod %q has %s, and the pod-resources API says %q.", pod.Name, held, listed.Facts[pod.Name])
				}
				c.Given(len(pod.Journal.Did(history.Devices)) > 1, "pod %q did not start again", pod.Name)
			}
		})
		j.EachPod([]string{"finished"}, func(c *judge.Case, pod *history.Pod) {
			c.Mark("without-plugin")
			c.Obeys(pod, lifecycle.TerminalIsFinal, lifecycle.RestartPolicy)
		})
		j.EachPod([]string{"newcomer"}, func(c *judge.Case, pod *history.Pod) {
			s := c.StateAt(pod, c.Mark("at-the-end").At)
			if c.Expect(s.Ready(), "not-freed", s, "Pod %q asked for the devices that no pod holds, and did not get them: %s", pod.Name, s.Status.Message) {
				calls.ExpectOrder(c, h, pod)
				given := pod.Journal.Did(history.Devices)
				own, beside := expectSameDevices(c, given.Of(workload.Main), 1), expectSameDevices(c, given.Of(sidecar), 1)
				c.Expect(own != beside, "two-holders", s, "Two running containers of pod %q were both given %s.", pod.Name, own)
				listed, held := c.Mark("at-the-end").Facts[pod.Name], min(own, beside)+","+max(own, beside)
				c.Expect(listed == held || !c.Kubelet(s).AtLeast("1.30"), "listed-wrongly", s, "Pod %q and its sidecar have %s, and the pod-resources API says %q.", pod.Name, held, listed)
			}
		})
	},
}, pluginAway, healthChanges)

const sidecar = "sidecar"

func restartUnderHolders(ctx context.Context, r *framework.Run) {
	n := r.Node()
	plugin := n.AddDevicePlugin(ctx)
	one := workload.Devices(1)
	// The holder gets the second device, which a kubelet that chose anew would neither give it nor pass over.
	r.Need(ctx, ran(1, r.Create(ctx, workload.New("leaves", one).On(n.Name))...))
	r.Need(ctx, ran(1, r.Create(ctx, workload.New("holder", one).On(n.Name))...))
	r.Need(ctx, until.Terminal(r.Create(ctx, workload.New("finished", one, workload.Runs(0)).On(n.Name).Once())...))

	back := n.During(ctx, node.KubeletRestart(), func() { plugin.Stop(ctx) })
	n.Settle(ctx)
	r.Note(ctx, "without-plugin", n.PodResources(ctx))
	if plugin.Start(ctx); !r.Await(ctx, until.Registered(back)) {
		return
	}
	n.Inject(ctx, node.RuntimeRestart())
	var down history.Moment
	n.During(ctx, node.KubeletKill(), func() {
		r.DeleteWithGrace(ctx, "leaves", 0)
		down = r.Mark(ctx, "down")
	})
	if !r.Await(ctx, until.Registered(down)) {
		return
	}
	n.AwaitDeath(ctx, "leaves", workload.Main)
	n.Settle(ctx)
	r.Note(ctx, "with-plugin", n.PodResources(ctx))
	if !plugin.Restart(ctx) {
		return
	}
	// Nothing is stale at this restart, so the kubelet has no cause to count the devices in use again.
	n.During(ctx, node.KubeletKill(), func() { down = r.Mark(ctx, "down-again") })
	if !r.Await(ctx, until.Registered(down)) || !awaitOffer(ctx, r) {
		return
	}
	n.Exit(ctx, "holder", workload.Main, 1)
	r.Await(ctx, ran(2, "holder"))
	// It takes both that are free, if that of its init container is used again.
	r.Create(ctx, workload.New("newcomer", one).Init("init", one).Sidecar(sidecar, one).On(n.Name))
	r.Await(ctx, until.Any(ran(1, "newcomer"), until.Terminal("newcomer")), until.Decided("newcomer"))
	r.Note(ctx, "at-the-end", n.PodResources(ctx))
	plugin.Stop(ctx)
	awaitWithdrawal(ctx, r)
}

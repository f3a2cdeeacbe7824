package device

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/witness/protocol"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/gates"
)

// healthSteps each name a mark, and a pod if a device is left to be given. The plugin chooses the first that it is offered, so the holder has the very first.
var healthSteps = []struct {
	name      string
	unhealthy []string
	given     string
}{
	{"while-down", protocol.Devices[1:2], protocol.Devices[2]},
	{"in-use", protocol.Devices[:2], ""},
	{"recovered", nil, protocol.Devices[1]},
}

var healthChanges = framework.Spec{
	Name: "health-changes", Workers: 1, Takes: 45 * time.Second, Needs: history.Drivers,
	Cause: changeHealth,
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{"holder"}, func(c *judge.Case, pod *history.Pod) {
			c.Fault()
			c.Obeys(pod, lifecycle.ContainersKept, lifecycle.NoUnexplained)
		})
		for _, step := range healthSteps {
			j.Case(step.name, func(c *judge.Case) {
				at, want := c.Mark(step.name).At, len(protocol.Devices)-len(step.unhealthy)
				if count := offeredBy(c.Node(c.Fault().Node, at)); !c.Expect(count == want, "health-ignored", judge.At(at), "The plugin has %d healthy devices, and the node offers %d.", want, count) {
					return
				}
				if s := c.StateAt(c.Pod("holder"), at); reportsHealth(h) {
					c.Expect(shownHealth(s) == holdersHealth(step.unhealthy), "health-not-shown", s,
						"The device of pod %q is %s, and its status says %q.", s.Name, holdersHealth(step.unhealthy), shownHealth(s))
				}
				if step.given == "" {
					return
				}
				pod := c.Pod(step.name)
				if s := c.Final(pod); c.Expect(!s.Terminal(), "healthy-device-refused", s, "Pod %q did not get the device that is free and healthy: %s", pod.Name, s.Status.Message) {
					given := expectSameDevices(c, pod.Journal, 1)
					c.Expect(given == step.given, "unhealthy-device", s, "Pod %q was given %s, and only %s was free and healthy.", pod.Name, given, step.given)
				}
			})
		}
	},
}

func changeHealth(ctx context.Context, r *framework.Run) {
	n := r.Node()
	plugin := n.AddDevicePlugin(ctx)
	r.Need(ctx, ran(1, r.Create(ctx, workload.New("holder", workload.Devices(1)).On(n.Name))...))
	for i, step := range healthSteps {
		change := func() { plugin.SetUnhealthy(ctx, step.unhealthy...) }
		if i == 0 {
			n.During(ctx, node.KubeletRestart(), change)
		} else {
			change()
		}
		want := len(protocol.Devices) - len(step.unhealthy)
		noticed := r.Await(ctx, until.Node(n.Name, fmt.Sprint("offers ", want), func(s history.Node) bool { return offeredBy(s) == want }),
			until.Any(until.That("the kubelet reports no health", func(h *history.History) bool { return !reportsHealth(h) }),
				until.Pods("showing its device's health", func(s history.State) bool { return shownHealth(s) == holdersHealth(step.unhealthy) }, "holder")))
		if r.Mark(ctx, step.name); !noticed {
			return
		}
		if step.given == "" {
			continue
		}
		n.Flush(ctx) // The kubelet admits pods by its own copy of the node.
		r.Create(ctx, workload.New(step.name, workload.Devices(1)).On(n.Name))
		r.Await(ctx, until.Any(ran(1, step.name), until.Terminal(step.name)))
	}
}

const healthGate = "ResourceHealthStatus"

func reportsHealth(h *history.History) bool {
	lacks := gates.UnlessOn(healthGate)
	return lacks(h.APIServer) == "" && lacks(h.Kubelets[0].Component) == ""
}

func holdersHealth(unhealthy []string) v1.ResourceHealthStatus {
	if slices.Contains(unhealthy, protocol.Devices[0]) {
		return v1.ResourceHealthStatusUnhealthy
	}
	return v1.ResourceHealthStatusHealthy
}

func shownHealth(s history.State) v1.ResourceHealthStatus {
	for _, resource := range s.Container(workload.Main).AllocatedResourcesStatus {
		for _, device := range resource.Resources {
			return device.Health
		}
	}
	return ""
}

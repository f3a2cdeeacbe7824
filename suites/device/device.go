// Package device checks that a pod keeps the devices that a device plugin or a DRA driver has given it, and that no other pod gets them.
package device

import (
	"context"
	"slices"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/witness/protocol"
	"github.com/podproof/podproof/suites/internal/calls"
)

// ran holds once the main container of each pod has journaled its devices that many times, and the API shows it running.
func ran(times int, pods ...string) until.Condition {
	var all []until.Condition
	for _, pod := range pods {
		all = append(all, until.Running(pod, workload.Main, times-1), until.Did(pod, workload.Main, history.Devices, times, history.Moment{}))
	}
	return until.All(all...)
}

// expectSameDevices expects each run in a journal to have had the same devices, and that many, and returns them.
func expectSameDevices(c *judge.Case, journal history.Journal, count int) string {
	runs := journal.Did(history.Devices)
	c.Given(len(runs) > 0, "no container said which devices it had")
	for _, run := range runs {
		c.Expect(!slices.Contains(calls.Devices(run), protocol.BrokenDevice), "unhealthy-device", run, "Pod %q was given a device that its plugin has as unhealthy.", run.Pod)
		if c.Expect(len(calls.Devices(run)) == count, "wrong-devices", run, "Pod %q asked for %d devices, and started with: %s.", run.Pod, count, run.Detail) {
			c.Expect(run.Detail == runs[0].Detail, "device-changed", run, "Pod %q had %s, and started again with %s.", run.Pod, runs[0].Detail, run.Detail)
		}
	}
	return runs[0].Detail
}

// offered names the mark of awaitOffer.
const offered = "offered"

// awaitOffer waits until the node has the devices again, and its kubelet, which admits pods by its own copy of the node, knows that.
func awaitOffer(ctx context.Context, r *framework.Run) bool {
	r.Node().Flush(ctx)
	met := r.Await(ctx, until.DevicesOffered(r.Node().Name))
	r.Mark(ctx, offered)
	r.Node().Flush(ctx)
	return met
}

func expectOffer(c *judge.Case) {
	at := c.Mark(offered).At
	count := offeredBy(c.Node(c.Fault().Node, at))
	c.Expect(count == len(protocol.Devices), "not-offered", judge.At(at), "The plugin is back with %d devices, and the node offers %d.", len(protocol.Devices), count)
}

// withdrawn names the mark of awaitWithdrawal.
const withdrawn = "withdrawn"

func offeredBy(s history.Node) int {
	return int(s.Allocatable.Name(protocol.DeviceResource, "").Value())
}

func offersNone(s history.Node) bool { return offeredBy(s) == 0 }

// awaitWithdrawal waits until a node whose plugin has stopped offers no device.
func awaitWithdrawal(ctx context.Context, r *framework.Run) {
	r.Await(ctx, until.Node(r.Node().Name, "offers no device", offersNone))
	r.Mark(ctx, withdrawn)
}

func expectWithdrawal(c *judge.Case) {
	at := c.Mark(withdrawn).At
	c.Expect(offersNone(c.Node(c.Fault().Node, at)), "still-offered", judge.At(at), "The plugin has stopped, and the node still offers its devices.")
}

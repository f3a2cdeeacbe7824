package framework

import (
	"context"
	"errors"

	"github.com/onsi/ginkgo/v2"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// Driver is a driver that a spec has put on its node until it ends. The history has its calls. It needs history.Drivers.
type Driver struct {
	node   *Node
	inside node.Driver
}

func (n *Node) addDriver(ctx context.Context, kind string) Driver {
	ginkgo.GinkgoHelper()
	n.run.require(guarantee.WholeNode)
	if why := n.refusesDrivers(); why != "" {
		ginkgo.Fail(why)
	}
	d := Driver{node: n, inside: n.workloads.Driver(kind)}
	n.hold(ctx, restoreNodes, d.inside.Change())
	// Its pods cannot be removed without it.
	n.run.onCleanUp(endFaults, func(ctx context.Context) error { return errors.Join(d.inside.Refuse(ctx), d.inside.Start(ctx)) })
	d.Start(ctx)
	n.drivers = append(n.drivers, d.inside)
	n.NeedOfKubelet(ctx, until.Registered(history.Moment{}))
	return d
}

// refusesDrivers says why the node lacks history.Drivers, or "".
func (n *Node) refusesDrivers() string {
	if target.Existing != nil && !target.Existing.Drivers {
		return "podproof may not put drivers on the node; add --allow drivers"
	}
	return ""
}

// Start runs the driver, unless it is running. A real power cut ends it, and a simulated one does not.
func (d Driver) Start(ctx context.Context) {
	ginkgo.GinkgoHelper()
	Must(d.inside.Start(ctx))
}

// DriverRestarted names the mark that Restart makes while the driver is down.
const DriverRestarted = "driver-restarted"

// Stop ends the driver.
func (d Driver) Stop(ctx context.Context) {
	ginkgo.GinkgoHelper()
	Must(d.inside.Stop(ctx))
}

// Restart stops and starts the driver, and reports whether the kubelet has registered it again.
func (d Driver) Restart(ctx context.Context) bool {
	ginkgo.GinkgoHelper()
	d.Stop(ctx)
	stopped := d.node.run.Mark(ctx, DriverRestarted)
	d.Start(ctx)
	return d.node.run.Await(ctx, until.Registered(stopped))
}

// CutPower cuts the power of the driver's node, and returns once the driver runs again.
func (d Driver) CutPower(ctx context.Context) {
	ginkgo.GinkgoHelper()
	d.node.Inject(ctx, node.PowerCut())
	d.Start(ctx)
}

// Refuse has the driver fail the calls of these methods from now on, and no others. METHOD:OBJECT stands for those about one object.
func (d Driver) Refuse(ctx context.Context, methods ...string) {
	ginkgo.GinkgoHelper()
	Must(d.inside.Refuse(ctx, methods...))
}

// Hang has the driver give no answer at all to the calls about these claims that it refuses.
func (d Driver) Hang(ctx context.Context, claims ...string) {
	ginkgo.GinkgoHelper()
	Must(d.inside.Hang(ctx, claims...))
}

// SetUnhealthy has a device plugin or a DRA driver report these devices as unhealthy from now on, and no others.
func (d Driver) SetUnhealthy(ctx context.Context, devices ...string) {
	ginkgo.GinkgoHelper()
	Must(d.inside.SetUnhealthy(ctx, devices...))
}

// AddDevicePlugin returns once the node offers the three devices that workload.Devices asks for.
func (n *Node) AddDevicePlugin(ctx context.Context) Driver {
	ginkgo.GinkgoHelper()
	d := n.addDriver(ctx, protocol.DevicePlugin)
	n.NeedOfKubelet(ctx, until.DevicesOffered(n.Name))
	n.Flush(ctx) // The kubelet admits pods by its own copy of the node.
	return d
}

// PodResources returns the CPUs and devices that the kubelet's pod-resources API has for each of the spec's pods, with commas between them.
// The bytes that the memory manager has set aside for one are under POD/memory.
func (n *Node) PodResources(ctx context.Context) map[string]string {
	ginkgo.GinkgoHelper()
	held, err := n.workloads.PodResources(ctx, n.run.Namespace)
	Must(err)
	return held
}

package framework

import (
	"context"
	"io"
	"path"

	"github.com/onsi/ginkgo/v2"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/harness/machine"
)

// machine returns nil unless the node is a virtual machine of podproof's.
func (n *Node) machine() machine.Machine {
	return target.Workers[n.Name].Machine
}

func (n *Node) followJournal(ctx context.Context) (io.ReadWriteCloser, error) {
	if m := n.machine(); m != nil {
		return m.Follow(ctx, path.Join(workload.Dir(n.run.Namespace), "journal")), nil
	}
	return n.workloads.Follow(ctx)
}

// powersOff reports whether a fault takes the node's virtual machine down, in place of the simulation.
func (n *Node) powersOff(fault node.Fault) bool {
	return n.machine() != nil && (fault.Hazard == guarantee.PowerCut || fault.Hazard == guarantee.Shutdown)
}

// powerCycle takes the machine down and boots it. Unless meanwhile is nil, the boot
// stops short of the runtime and the kubelet until that has run: a spec needs the node's shell.
func (n *Node) powerCycle(ctx context.Context, fault node.Fault, meanwhile func()) history.Moment {
	ginkgo.GinkgoHelper()
	n.run.require(guarantee.WholeNode)
	n.run.risk(fault.Hazard)
	before, err := n.inside.Boot(ctx)
	Must(err)
	down, up := n.cutPower, []string{machine.Held}
	if fault.Hazard == guarantee.Shutdown {
		down = n.shutDown
	}
	if meanwhile == nil {
		meanwhile, up = func() {}, nil
	}
	fault.Simulated, fault.Outage = false, true
	n.activeFaults++
	end := down(ctx, fault, func() {
		n.run.onCleanUp(endFaults, n.release)
		n.power(ctx, machine.On, up...)
	})
	meanwhile()
	after, err := n.inside.Boot(ctx)
	Must(err)
	at := end(map[string]string{"boot.old": before, "boot.new": after})
	Must(n.release(ctx))
	n.activeFaults--
	Must(n.awaitKubelet(ctx))
	if fault.Hazard == guarantee.Shutdown {
		n.Flush(ctx)
	}
	return at
}

func (n *Node) cutPower(ctx context.Context, fault node.Fault, boot func()) endFault {
	end := n.recordFault(ctx, fault)
	Must(n.syncDisk(ctx))
	n.power(ctx, machine.Cut)
	boot()
	return end
}

// shutDown records the power-off once the journal has told all that came before it.
func (n *Node) shutDown(ctx context.Context, fault node.Fault, boot func()) endFault {
	n.needInhibitor(ctx)
	endShutdown := n.recordFault(ctx, fault)
	n.power(ctx, machine.Shutdown)
	boot()
	cut := node.PowerOff()
	cut.Simulated = false
	endCut := n.recordFault(ctx, cut)
	return func(proof map[string]string) history.Moment {
		endShutdown(proof)
		return endCut(proof)
	}
}

// power is not cancelled, which would leave the machine off.
func (n *Node) power(ctx context.Context, action machine.Action, args ...string) {
	ginkgo.GinkgoHelper()
	_, err := n.machine().Do(context.WithoutCancel(ctx), action, args...)
	Must(err)
}

func (n *Node) release(ctx context.Context) error {
	_, err := n.machine().Do(ctx, machine.Release)
	return err
}

// UnlessPowerCutIsSimulated is an UnlessNode for a spec whose kubelet settings must outlast a power cut.
func UnlessPowerCutIsSimulated(_ context.Context, n *Node) string {
	if n.machine() != nil {
		return "a kubelet's settings do not outlast the boot of a virtual machine"
	}
	return ""
}

package framework

import (
	"context"
	"slices"

	"github.com/onsi/ginkgo/v2"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/node"
)

// AddScratchDisks cuts the power, and starts the kubelet and the runtime on copies of their folders until the spec ends.
// It needs history.ScratchDisks, and must come before any pod or Configure.
func (n *Node) AddScratchDisks(ctx context.Context) {
	ginkgo.GinkgoHelper()
	n.run.require(guarantee.WholeNode)
	disks := n.workloads.ScratchDisks()
	end := n.recordFault(ctx, disks)
	n.run.onCleanUp(restoreNodes, n.awaitKubelet)
	proof, err := n.hold(ctx, restoreNodes, disks.Change).Proof(ctx)
	Must(err)
	end(proof)
	Must(n.awaitKubelet(ctx))
}

// UnsyncedPowerCut returns a power cut that loses what has not been synced. It needs AddScratchDisks.
func (n *Node) UnsyncedPowerCut() node.Fault { return n.workloads.UnsyncedPowerCut() }

// DiskPressure returns the fault that takes room from the kubelet. It needs AddScratchDisks.
func (n *Node) DiskPressure(mebibytes int) node.Fault { return n.workloads.DiskPressure(mebibytes) }

// PIDPressure returns the fault that takes process IDs. A node that is a container shares them with its host.
func (n *Node) PIDPressure(threads int) node.Fault { return n.workloads.PIDPressure(threads) }

// HasWorkloadImage reports whether the runtime has the image that specs' pods run. It needs history.Disposable.
func (n *Node) HasWorkloadImage(ctx context.Context) bool {
	ginkgo.GinkgoHelper()
	n.requireDisposable()
	found, err := n.workloads.RuntimeWithSandboxes(ctx, n.run.Namespace)
	Must(err)
	return slices.Contains(found.Images, target.Image)
}

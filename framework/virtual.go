package framework

import (
	"context"

	"github.com/onsi/ginkgo/v2"

	"github.com/podproof/podproof/framework/node"
)

func (n *Node) virtual() bool { return len(target.Workers[n.Name].Machine) > 0 }

// ReserveHugePages has a virtual machine set aside that many pages of 2 MiB, until the spec ends.
func (n *Node) ReserveHugePages(ctx context.Context, count int) {
	ginkgo.GinkgoHelper()
	if n.requireDisposable(); !n.virtual() {
		ginkgo.Fail("the node has no kernel of its own")
	}
	n.run.onCleanUp(restoreNodes, n.awaitKubelet)
	n.hold(ctx, restoreNodes, node.HugePages(count))
}

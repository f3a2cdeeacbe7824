package framework

import (
	"context"

	"github.com/onsi/ginkgo/v2"

	"github.com/podproof/podproof/framework/node"
)

// UnlessVirtualMachine returns the UnlessNode of a spec that needs a kernel of the node's own, for the reason that is given.
func UnlessVirtualMachine(reason string) func(context.Context, *Node) string {
	return func(_ context.Context, n *Node) string {
		if n.virtual() {
			return ""
		}
		return "it needs --vm, since " + reason
	}
}

func (n *Node) virtual() bool { return len(target.Workers[n.Name].Machine) > 0 }

// ReserveHugePages has a virtual machine set aside that many pages of 2 MiB, until the spec ends.
func (n *Node) ReserveHugePages(ctx context.Context, count int) {
	ginkgo.GinkgoHelper()
	if n.requireDisposable(); !n.virtual() {
		ginkgo.Fail("the node has no kernel of its own")
	}
	n.hold(ctx, restoreNodes, node.HugePages(count))
}

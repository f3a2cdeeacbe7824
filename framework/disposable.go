package framework

import (
	"context"

	"github.com/onsi/ginkgo/v2"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework/guarantee"
)

// The methods of this file need history.Disposable.

func (n *Node) requireDisposable() {
	ginkgo.GinkgoHelper()
	if n.run.require(guarantee.WholeNode); target.Existing != nil {
		ginkgo.Fail(notDisposable)
	}
}

const notDisposable = "the node is not of a cluster that podproof made"

// Object returns the node as the API has it now.
func (n *Node) Object(ctx context.Context) *v1.Node {
	ginkgo.GinkgoHelper()
	object, err := n.run.Client.CoreV1().Nodes().Get(ctx, n.Name, metav1.GetOptions{})
	Must(err)
	return object
}

// Falsify changes what the kubelet has said of its node: its labels or its status. The labels and the resources are put back when the spec ends.
func (n *Node) Falsify(ctx context.Context, change func(*v1.Node)) {
	ginkgo.GinkgoHelper()
	n.requireDisposable()
	before := n.Object(ctx)
	n.run.onCleanUp(restoreNodes, func(ctx context.Context) error {
		return n.editWithStatus(ctx, func(node *v1.Node) {
			node.Labels, node.Status.Capacity, node.Status.Allocatable = before.Labels, before.Status.Capacity, before.Status.Allocatable
		})
	})
	Must(n.editWithStatus(ctx, change))
}

// editWithStatus relies on an update of the status taking the labels too.
func (n *Node) editWithStatus(ctx context.Context, change func(*v1.Node)) error {
	return n.editBy(ctx, n.run.Client.CoreV1().Nodes().UpdateStatus, change)
}

// TakeOutOfService does what an operator does for a node that has died. It also writes
// the condition that the node controller would write most of a minute later.
func (n *Node) TakeOutOfService(ctx context.Context) {
	ginkgo.GinkgoHelper()
	n.Falsify(ctx, func(node *v1.Node) {
		for i, c := range node.Status.Conditions {
			if c.Type == v1.NodeReady {
				node.Status.Conditions[i].Status, node.Status.Conditions[i].Reason = v1.ConditionUnknown, "NodeStatusUnknown"
			}
		}
	})
	n.setTaint(ctx, v1.Taint{Key: v1.TaintNodeOutOfService, Effect: v1.TaintEffectNoExecute})
}

// PodsMemoryLimit returns the limit, in bytes, of the cgroup that holds all pods.
func (n *Node) PodsMemoryLimit(ctx context.Context) string {
	ginkgo.GinkgoHelper()
	limit, err := n.inside.PodsMemoryLimit(ctx)
	Must(err)
	return limit
}

// SetPodsMemoryLimit changes that limit behind the kubelet's back.
func (n *Node) SetPodsMemoryLimit(ctx context.Context, bytes string) {
	ginkgo.GinkgoHelper()
	n.requireDisposable()
	Must(n.inside.SetPodsMemoryLimit(ctx, bytes))
}

// Logs returns the lines with some text that the node's system journal has had since the spec began.
func (n *Node) Logs(ctx context.Context, text string) string {
	ginkgo.GinkgoHelper()
	n.requireDisposable()
	lines, err := n.inside.Logs(ctx, secondsSoFar(), text)
	Must(err)
	return lines
}

package framework

import (
	"context"
	"slices"

	"github.com/onsi/ginkgo/v2"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/internal/testbed"
)

// Label gives the node a label that only this spec uses, and returns it.
func (n *Node) Label(ctx context.Context) (key, value string) {
	ginkgo.GinkgoHelper()
	n.run.require(guarantee.WholeNode)
	n.run.onCleanUp(restoreNodes, n.unlabel)
	Must(n.edit(ctx, func(node *v1.Node) { node.Labels[n.specKey()] = "yes" }))
	n.Flush(ctx) // Until the kubelet has seen the label, it rejects pods that select it.
	return n.specKey(), "yes"
}

// Unlabel takes away the label of Label.
func (n *Node) Unlabel(ctx context.Context) {
	ginkgo.GinkgoHelper()
	Must(n.unlabel(ctx))
}

func (n *Node) unlabel(ctx context.Context) error {
	return n.edit(ctx, func(node *v1.Node) { delete(node.Labels, n.specKey()) })
}

// Taint gives the node a taint that no pod tolerates.
func (n *Node) Taint(ctx context.Context, effect v1.TaintEffect) {
	ginkgo.GinkgoHelper()
	n.run.require(guarantee.WholeNode)
	if effect == v1.TaintEffectNoExecute {
		n.run.risk(guarantee.Eviction)
		Must(n.stillUnoccupied(ctx))
	}
	n.run.onCleanUp(restoreNodes, func(ctx context.Context) error {
		return n.edit(ctx, func(node *v1.Node) {
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t v1.Taint) bool { return t.Key == n.specKey() })
		})
	})
	Must(n.edit(ctx, func(node *v1.Node) {
		node.Spec.Taints = append(node.Spec.Taints, v1.Taint{Key: n.specKey(), Effect: effect})
	}))
}

// specKey is the key of the spec's label and taint.
func (n *Node) specKey() string {
	return testbed.NodeKeyPrefix + n.run.Namespace
}

func (n *Node) edit(ctx context.Context, change func(*v1.Node)) error {
	nodes := n.run.Client.CoreV1().Nodes()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object, err := nodes.Get(ctx, n.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		change(object)
		_, err = nodes.Update(ctx, object, metav1.UpdateOptions{})
		return err
	})
}

package framework

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/onsi/ginkgo/v2"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// Label gives the node a label that only this spec uses, and returns it.
func (n *Node) Label(ctx context.Context) (key, value string) {
	ginkgo.GinkgoHelper()
	n.SetLabel(ctx, "", new("yes"))
	n.Flush(ctx) // Until the kubelet has seen the label, it rejects pods that select it.
	return n.Key(""), "yes"
}

// Unlabel takes away the label of Label.
func (n *Node) Unlabel(ctx context.Context) {
	ginkgo.GinkgoHelper()
	n.SetLabel(ctx, "", nil)
}

// SetLabel sets the label Key(name), or with nil removes it.
func (n *Node) SetLabel(ctx context.Context, name string, value *string) {
	ginkgo.GinkgoHelper()
	n.mark(ctx, func(node *v1.Node) { delete(node.Labels, n.Key(name)) }, func(node *v1.Node) {
		if value != nil {
			node.Labels[n.Key(name)] = *value
		}
	})
}

// Taint gives the node a taint that no pod tolerates.
func (n *Node) Taint(ctx context.Context, effect v1.TaintEffect) {
	ginkgo.GinkgoHelper()
	n.SetTaint(ctx, "", "", effect)
}

// SetTaint sets the taint Key(name), or with no effect removes it.
func (n *Node) SetTaint(ctx context.Context, name, value string, effect v1.TaintEffect) {
	ginkgo.GinkgoHelper()
	n.setTaint(ctx, v1.Taint{Key: n.Key(name), Value: value, Effect: effect})
}

func (n *Node) setTaint(ctx context.Context, taint v1.Taint) {
	ginkgo.GinkgoHelper()
	if taint.Effect == v1.TaintEffectNoExecute {
		n.run.risk(guarantee.Eviction)
		Must(n.stillUnoccupied(ctx))
	}
	n.mark(ctx, func(node *v1.Node) {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t v1.Taint) bool { return t.Key == taint.Key })
	}, func(node *v1.Node) {
		if taint.Effect != "" {
			node.Spec.Taints = append(node.Spec.Taints, taint)
		}
	})
}

// mark replaces a label or a taint, until the spec ends.
func (n *Node) mark(ctx context.Context, remove, add func(*v1.Node)) {
	ginkgo.GinkgoHelper()
	n.run.require(guarantee.WholeNode)
	n.run.onCleanUp(restoreNodes, func(ctx context.Context) error { return n.edit(ctx, remove) })
	Must(n.edit(ctx, func(node *v1.Node) {
		remove(node)
		add(node)
	}))
}

// Key returns the key that stands for a name in this spec's labels and taints.
// No one else's pod selects it, and a clean-up after a killed run can find it.
func (n *Node) Key(name string) string {
	key := testbed.NodeKeyPrefix + n.run.Namespace
	if name == "" {
		return key
	}
	return fmt.Sprintf("%s-%.3x", key, sha256.Sum256([]byte(name)))
}

func (n *Node) edit(ctx context.Context, change func(*v1.Node)) error {
	return n.editBy(ctx, n.run.Client.CoreV1().Nodes().Update, change)
}

func (n *Node) editBy(ctx context.Context, update func(context.Context, *v1.Node, metav1.UpdateOptions) (*v1.Node, error), change func(*v1.Node)) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object, err := n.run.Client.CoreV1().Nodes().Get(ctx, n.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		change(object)
		_, err = update(ctx, object, metav1.UpdateOptions{})
		return err
	})
}

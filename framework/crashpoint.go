package framework

import (
	"context"

	"github.com/onsi/ginkgo/v2"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
)

// AddRuntimeProxy is Configure, and also has the kubelet call its runtime through a proxy. The history then has its calls about the spec's pods.
func (n *Node) AddRuntimeProxy(ctx context.Context, settings node.KubeletSettings) {
	ginkgo.GinkgoHelper()
	n.run.require(guarantee.KubeletConfig)
	var proxy node.Change
	proxy, settings.ContainerRuntimeEndpoint = n.workloads.RuntimeProxy(n.run.Namespace)
	n.hold(ctx, restoreNodes, proxy)
	n.Configure(ctx, settings)
}

// SetRuntimeLacking has the proxy answer these methods of CRI, and no others, as a runtime that lacks them would.
func (n *Node) SetRuntimeLacking(ctx context.Context, methods ...string) {
	ginkgo.GinkgoHelper()
	Must(n.workloads.SetLacking(ctx, methods...))
}

// CrashPoints are calls that the proxy holds as they come, until Pass or Inject. The model expects no progress of the node meanwhile.
type CrashPoints struct {
	node    *Node
	points  []fault.CrashPoint
	set     history.Moment
	release func() history.Moment
}

// SetCrashPoints needs AddRuntimeProxy. A held call holds up only its own pod, so pods that have a point each can share one fault.
func (n *Node) SetCrashPoints(ctx context.Context, points ...fault.CrashPoint) CrashPoints {
	ginkgo.GinkgoHelper()
	set := n.run.recorder.Now()
	return CrashPoints{node: n, points: points, set: set, release: n.begin(ctx, n.workloads.CrashPoints(points...))}
}

// Reached holds once a call is held at each point.
func (c CrashPoints) Reached() until.Condition {
	return until.Held(c.set, c.points...)
}

// Pass lets the calls go on.
func (c CrashPoints) Pass() {
	ginkgo.GinkgoHelper()
	c.release()
}

// Inject injects a fault, and lets the calls go while it is in force. Those that fail do so by Node.CallFailure.
func (c CrashPoints) Inject(ctx context.Context, f node.Fault) {
	ginkgo.GinkgoHelper()
	c.node.During(ctx, f, c.Pass)
}

// CallFailure returns the fault that fails the calls which CrashPoints hold.
func (n *Node) CallFailure() node.Fault { return n.workloads.CallFailure() }

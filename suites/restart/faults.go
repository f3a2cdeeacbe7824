// Package restart checks that a restart of the kubelet or the runtime changes
// nothing about pods, and that the kubelet catches up on what it missed.
package restart

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
)

// settledAge is how long a container runs before a restart that tests
// readiness. From 1.35 the kubelet takes a container that started within 10 s
// of itself for a new one.
const settledAge = 15 * time.Second

// everyFault injects each kind of restart, then three with no pause between.
func everyFault(ctx context.Context, n *framework.Node) {
	for _, fault := range []node.Fault{node.KubeletRestart(), node.KubeletKill(), node.RuntimeRestart()} {
		n.Inject(ctx, fault)
		n.Settle(ctx)
	}
	for _, fault := range []node.Fault{node.KubeletRestart(), node.KubeletKill(), node.KubeletRestart()} {
		n.Inject(ctx, fault)
	}
	n.Settle(ctx)
}

// withEachSignal returns a spec for a kubelet that is stopped, and one for a
// kubelet that is killed.
func withEachSignal(takes, waits time.Duration, cause func(context.Context, *framework.Run, node.Fault), judgeIt judge.Func) []framework.Spec {
	var specs []framework.Spec
	for _, fault := range []node.Fault{node.KubeletRestart(), node.KubeletKill()} {
		specs = append(specs, framework.Spec{
			Name: fault.Name, Workers: 1, Takes: takes, Waits: waits, Judge: judgeIt,
			Cause: func(ctx context.Context, r *framework.Run) { cause(ctx, r, fault) },
		})
	}
	return specs
}

// thrice has a container's liveness probe fail three times before it counts.
func thrice(c *v1.Container) { c.LivenessProbe.FailureThreshold = 3 }

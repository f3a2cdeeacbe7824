// Package faults is what the specs share that hold a guarantee "through faults".
package faults

import (
	"context"
	"slices"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

// CutsPower is the hazards of a spec that injects All.
var CutsPower = []guarantee.Hazard{guarantee.PowerCut}

// Restarts returns the faults that leave containers running.
func Restarts() []node.Fault {
	return []node.Fault{node.KubeletRestart(), node.KubeletKill(), node.RuntimeRestart()}
}

// All returns Restarts, and then a power cut.
func All() []node.Fault {
	return append(Restarts(), node.PowerCut())
}

// Through injects All, and calls after once the kubelet has acted since each, with the main containers of the pods running.
// They must not have restarted before. It stops early if they do not run, or if after returns false.
func Through(ctx context.Context, r *framework.Run, pods []string, after func(node.Fault) bool) {
	restarts := 0
	for _, fault := range All() {
		if r.Node().Inject(ctx, fault); fault.Hazard == guarantee.PowerCut {
			restarts++
		}
		r.Node().Flush(ctx)
		var running []until.Condition
		for _, pod := range pods {
			running = append(running, until.Running(pod, workload.Main, restarts))
		}
		if !r.Await(ctx, running...) || !after(fault) {
			return
		}
	}
}

// Proven returns the first fault of a name, given that it ran to its end and was proven.
func Proven(c *judge.Case, h *history.History, name string) history.Fault {
	i := slices.IndexFunc(h.Faults, func(f history.Fault) bool { return f.Name == name && len(f.Proof) > 0 })
	c.Given(i >= 0, "no %s is proven to have happened", name)
	return h.Faults[i]
}

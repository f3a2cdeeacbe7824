// Package faults is what the specs share that hold a guarantee "through faults".
package faults

import (
	"slices"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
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

// Proven returns the first fault of a name, given that it ran to its end and was proven.
func Proven(c *judge.Case, h *history.History, name string) history.Fault {
	i := slices.IndexFunc(h.Faults, func(f history.Fault) bool { return f.Name == name && len(f.Proof) > 0 })
	c.Given(i >= 0, "no %s is proven to have happened", name)
	return h.Faults[i]
}

// Package sweep tries every crash point of a pod's life. Only the profile slow runs it.
package sweep

import (
	"slices"
	"strings"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/podlife"
)

// runtimeTimeout is the longest that a kubelet waits for a call, apart from one for a sandbox.
const runtimeTimeout = 2*time.Minute + 5*time.Second

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "sweep.crash-points",
	Claim: "What crashpoint.pod-life and runtime.calls-fail claim holds at every call that changes something in a pod's life. " +
		"It also holds for a call that hangs, a restart of the runtime and a power cut.",
	Reach: guarantee.KubeletConfig, LongWait: true, Since: 2,
}, slices.Concat([]framework.Spec{
	everyPoint(always(node.KubeletKill())).Spec("kubelet-kill", 3*time.Minute),
	everyPoint(always(node.RuntimeRestart())).Spec("runtime-restart", 3*time.Minute),
	everyPoint(always(node.PowerCut())).Spec("power-cut", 3*time.Minute, guarantee.PowerCut),
	everyPoint((*framework.Node).CallFailure).Spec("call-failure", 3*time.Minute),
	podlife.Case{Points: podlife.All(), Fault: (*framework.Node).CallFailure, Hangs: runtimeTimeout}.Spec("hang", 4*time.Minute),
}, removals())...)

func always(fault node.Fault) func(*framework.Node) node.Fault {
	return func(*framework.Node) node.Fault { return fault }
}

func everyPoint(fault func(*framework.Node) node.Fault) podlife.Case {
	return podlife.Case{Points: podlife.All(), Fault: fault, Collects: true}
}

// removals cannot share a fault, since a kubelet removes one thing at a time.
func removals() (specs []framework.Spec) {
	for _, point := range []podlife.Point{
		podlife.Deleted.Before("RemoveContainer", workload.Main), podlife.Deleted.After("RemoveContainer", workload.Main),
		podlife.Deleted.Before("RemovePodSandbox", ""), podlife.Deleted.After("RemovePodSandbox", ""),
	} {
		alone := podlife.Case{Points: []podlife.Point{point}, Fault: always(node.KubeletKill()), Collects: true}
		specs = append(specs, alone.Spec(strings.TrimPrefix(point.Name, "deleted-"), 3*time.Minute))
	}
	return specs
}

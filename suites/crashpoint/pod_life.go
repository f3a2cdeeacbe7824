// Package crashpoint kills a kubelet just before or just after its calls to the runtime.
package crashpoint

import (
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/podlife"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "crashpoint.pod-life",
	Claim: "Killed, or without power, just before or just after a call to the runtime that changes something, the kubelet brings the pod to the same phase and readiness " +
		"as with no fault. A kill makes no container run twice, and nothing leaks.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, podlife.Case{
	// sweep.crash-points has them all.
	Points: []podlife.Point{
		podlife.Starts.After("RunPodSandbox", ""), podlife.Starts.Before("StartContainer", "init"), podlife.Starts.After("StartContainer", "init"),
		podlife.Starts.After("CreateContainer", workload.Main),
		podlife.Deleted.Before("StopContainer", workload.Main), podlife.Deleted.Before("StopPodSandbox", ""),
	},
	Fault: func(*framework.Node) node.Fault { return node.KubeletKill() },
}.Spec("kubelet-kill", 30*time.Second), podlife.Case{
	Points: []podlife.Point{podlife.Sidecar.Before("StartContainer", workload.Main), podlife.Retries.Before("StartContainer", workload.Main)},
	Fault:  func(*framework.Node) node.Fault { return node.PowerCut() },
}.Spec("power-cut", 25*time.Second, guarantee.PowerCut))

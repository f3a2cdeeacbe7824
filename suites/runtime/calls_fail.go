// Package runtime checks a kubelet whose runtime does not answer as it should.
package runtime

import (
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/podlife"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "runtime.calls-fail",
	Claim: "When calls to the runtime fail, or lose their reply, no container runs twice, nothing leaks, and pods recover.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, podlife.Case{
	// sweep.crash-points has them all, and calls that hang.
	Points: []podlife.Point{
		podlife.Starts.Before("RunPodSandbox", ""), podlife.Starts.After("RunPodSandbox", ""), podlife.Starts.After("StartContainer", workload.Main),
		podlife.Updated.Before("StopContainer", workload.Main), podlife.Deleted.Before("StopContainer", workload.Main), podlife.Deleted.Before("StopPodSandbox", ""),
	},
	Fault: (*framework.Node).CallFailure,
}.Spec("once-each", 40*time.Second), afterPowerCut)

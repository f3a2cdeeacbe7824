package restartpolicy

import v1 "k8s.io/api/core/v1"

// Disruption is something that happens to a node, from which it recovers
// before the control plane evicts its pods.
type Disruption int

const (
	// KubeletRestart stops and starts the kubelet. Containers keep running.
	KubeletRestart Disruption = iota
	// PowerCut kills every process at once. The disk survives.
	PowerCut
)

// lostExitCode is what containerd reports for a container that it finds dead
// with no record of how it ended.
const lostExitCode = 255

// State is how the first run of a pod's only container stood when a disruption
// came.
type State struct {
	// Running is true if it had not exited.
	Running bool
	// ExitCode is the code it had exited with. It is ignored if Running is true.
	ExitCode int32
}

// Expectation is how a pod stands once its node has recovered.
type Expectation struct {
	// Runs is how often the container has been started in all.
	Runs int
	// Phase is Running, Succeeded or Failed.
	Phase v1.PodPhase
	// ExitCode is the container's final exit code, or nil if Phase is Running.
	// For a run that a power cut ended it is 255, as containerd reports it.
	ExitCode *int32
}

// Expect returns what becomes of a pod with one container that goes through the
// disruption. If the first run exited and the policy restarts it, the second is
// taken to have started before the disruption. No run after the first exits of
// its own accord.
func Expect(policy v1.RestartPolicy, first State, d Disruption) Expectation {
	var exits []int32
	if !first.Running {
		exits = append(exits, first.ExitCode)
	}
	if d == PowerCut {
		exits = append(exits, lostExitCode)
	}

	runs := 1
	for _, code := range exits {
		switch {
		case restarts(policy, code):
			runs++
		case code == 0:
			return Expectation{Runs: runs, Phase: v1.PodSucceeded, ExitCode: &code}
		default:
			return Expectation{Runs: runs, Phase: v1.PodFailed, ExitCode: &code}
		}
	}
	return Expectation{Runs: runs, Phase: v1.PodRunning}
}

package restartpolicy_test

import (
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/reference/restartpolicy"
)

// A power cut hits two running pods.
func Example() {
	running := restartpolicy.State{Running: true}

	retried := restartpolicy.Expect(v1.RestartPolicyOnFailure, running, restartpolicy.PowerCut)
	fmt.Println(retried.Runs, retried.Phase)
	lost := restartpolicy.Expect(v1.RestartPolicyNever, running, restartpolicy.PowerCut)
	fmt.Println(lost.Runs, lost.Phase, *lost.ExitCode)
	// Output:
	// 2 Running
	// 1 Failed 255
}

func ExampleAllowed() {
	fmt.Println(restartpolicy.Allowed(restartpolicy.Today, "ReplicationController", v1.RestartPolicyNever))
	fmt.Println(restartpolicy.Allowed(restartpolicy.Proposal2015, "ReplicationController", v1.RestartPolicyNever))
	// Output:
	// false
	// true
}

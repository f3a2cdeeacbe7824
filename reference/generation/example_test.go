package generation_test

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/reference/generation"
)

// After the gate is turned off, the status keeps following the pod, but a
// condition that never had a value does not get one.
func Example() {
	const gateEnabled = false
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Generation: 4}, Status: v1.PodStatus{ObservedGeneration: 3}}

	fmt.Println(generation.CalculatePodStatusObservedGeneration(pod, gateEnabled))
	fmt.Println(generation.CalculatePodConditionObservedGeneration(&pod.Status, pod.Generation, v1.DisruptionTarget, gateEnabled))
	// Output:
	// 4
	// 0
}

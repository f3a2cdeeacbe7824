package generation_test

import (
	"math/rand/v2"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/reference/generation"
)

func TestStatus(t *testing.T) {
	atGeneration5 := func(status v1.PodStatus) *v1.Pod {
		return &v1.Pod{ObjectMeta: metav1.ObjectMeta{Generation: 5}, Status: status}
	}
	for _, tc := range []struct {
		name    string
		pod     *v1.Pod
		on, off int64
	}{
		{"nil pod", nil, 0, 0},
		{"never set", atGeneration5(v1.PodStatus{}), 5, 0},
		{"already set", atGeneration5(v1.PodStatus{ObservedGeneration: 3}), 5, 5},
		{"set only in a condition", atGeneration5(v1.PodStatus{Conditions: []v1.PodCondition{{Type: v1.PodReady, ObservedGeneration: 3}}}), 5, 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			for gate, want := range map[bool]int64{true: tc.on, false: tc.off} {
				if got := generation.CalculatePodStatusObservedGeneration(tc.pod, gate); got != want {
					t.Errorf("gate %t: got %d, want %d", gate, got, want)
				}
			}
		})
	}
}

func TestCondition(t *testing.T) {
	with := func(conditions ...v1.PodCondition) *v1.PodStatus { return &v1.PodStatus{Conditions: conditions} }
	ready := v1.PodCondition{Type: v1.PodReady, ObservedGeneration: 3}
	for _, tc := range []struct {
		name    string
		status  *v1.PodStatus
		on, off int64
	}{
		{"nil status", nil, 0, 0},
		{"no conditions", with(), 5, 0},
		{"present but never set", with(v1.PodCondition{Type: v1.DisruptionTarget}), 5, 0},
		{"already set", with(ready, v1.PodCondition{Type: v1.DisruptionTarget, ObservedGeneration: 3}), 5, 5},
		{"set only in another condition", with(ready), 5, 0},
		{"set only in the status", &v1.PodStatus{ObservedGeneration: 3}, 5, 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			for gate, want := range map[bool]int64{true: tc.on, false: tc.off} {
				if got := generation.CalculatePodConditionObservedGeneration(tc.status, 5, v1.DisruptionTarget, gate); got != want {
					t.Errorf("gate %t: got %d, want %d", gate, got, want)
				}
			}
		})
	}
}

func TestFieldsFollowFromTheFirstWriteWithTheGateOn(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		pod := &v1.Pod{Status: v1.PodStatus{Conditions: []v1.PodCondition{{Type: v1.PodReady}}}}
		ready, everOn := &pod.Status.Conditions[0], false
		for range 10 {
			pod.Generation += 1 + r.Int64N(3)
			gate := r.IntN(5) == 0
			pod.Status.ObservedGeneration = generation.CalculatePodStatusObservedGeneration(pod, gate)
			ready.ObservedGeneration = generation.CalculatePodConditionObservedGeneration(&pod.Status, pod.Generation, v1.PodReady, gate)

			var want int64
			if everOn = everOn || gate; everOn {
				want = pod.Generation
			}
			if pod.Status.ObservedGeneration != want || ready.ObservedGeneration != want {
				t.Fatalf("got status %d and condition %d, want %d", pod.Status.ObservedGeneration, ready.ObservedGeneration, want)
			}
		}
	}
}

package podmove_test

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/reference/podmove"
)

func Example() {
	for _, step := range podmove.Plan(podmove.Deployment) {
		fmt.Println(step)
	}
	// Output:
	// StartClone
	// AwaitClone
	// PauseDeployment
	// DisableScheduler
	// DeleteOriginal
	// AdoptClone
	// RestoreScheduler
	// DeleteStrays
	// ResumeDeployment
}

func ExampleCheck() {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "debug"}}
	_, err := podmove.Check(podmove.Request{Pod: pod, Node: "worker2"})
	fmt.Println(err)
	// Output: refusing to move pod shop/debug: it has no owner to adopt a clone
}

func ExampleNewPendingInvalidPods() {
	pending := func(name string) v1.Pod {
		return v1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       v1.PodSpec{SchedulerName: podmove.InvalidScheduler},
			Status:     v1.PodStatus{Phase: v1.PodPending},
		}
	}
	before := &v1.PodList{Items: []v1.Pod{pending("older")}}
	after := &v1.PodList{Items: []v1.Pod{pending("older"), pending("stray")}}
	for _, pod := range podmove.NewPendingInvalidPods(before, after, podmove.InvalidScheduler) {
		fmt.Println(pod.Name)
	}
	// Output: stray
}

package daemonfit_test

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/reference/daemonfit"
)

// A daemon pod is blocked by a running pod, and fits once that has finished.
func Example() {
	oneCPU := v1.ResourceList{v1.ResourceCPU: resource.MustParse("1")}
	containers := []v1.Container{{Resources: v1.ResourceRequirements{Requests: oneCPU}}}
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker"}, Status: v1.NodeStatus{Allocatable: oneCPU}}
	blocker := &v1.Pod{Spec: v1.PodSpec{NodeName: "worker", Containers: containers}}
	ds := &appsv1.DaemonSet{}
	ds.Spec.Template.Spec.Containers = containers

	verdict := daemonfit.Fit(ds, node, []*v1.Pod{blocker}, daemonfit.Today)
	fmt.Println(verdict.Fits, verdict.SchedulerCauses())
	fmt.Println(verdict.Event.Message)

	blocker.Status.Phase = v1.PodSucceeded
	fmt.Println(daemonfit.Fit(ds, node, []*v1.Pod{blocker}, daemonfit.Today).Fits)
	// Output:
	// false [Insufficient cpu]
	// failed to place pod on "worker": insufficient free resources
	// true
}

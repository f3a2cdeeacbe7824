package admission_test

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/reference/admission"
)

// Two pods created in the same second want one host port. The stock kubelet
// may give it to either; one that sorts by priority has no choice.
func Example() {
	wantsPort80 := func(name string, priority int32) *v1.Pod {
		return &v1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.Unix(100, 0)},
			Spec: v1.PodSpec{
				Priority:   &priority,
				Containers: []v1.Container{{Ports: []v1.ContainerPort{{ContainerPort: 80, HostPort: 80}}}},
			},
		}
	}
	batch := []*v1.Pod{wantsPort80("blog", 0), wantsPort80("shop", 10)}

	show := func(label string, order admission.Order) {
		outcomes, err := admission.Batch(admission.Node{}, batch, order)
		if err != nil {
			panic(err)
		}
		for _, o := range outcomes {
			fmt.Printf("%s: %s runs, %s fails with %s\n", label, o.Admitted[0].Name, o.Rejected[0].Pod.Name, o.Rejected[0].Reason)
		}
	}
	show("by age", admission.ByCreationTime)
	show("by priority", admission.ByPriority)
	// Output:
	// by age: blog runs, shop fails with NodePorts
	// by age: shop runs, blog fails with NodePorts
	// by priority: shop runs, blog fails with NodePorts
}

package podsort_test

import (
	"fmt"
	"sort"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/reference/podsort"
)

func Example() {
	high := int32(1000)
	pods := []*v1.Pod{
		{ObjectMeta: metav1.ObjectMeta{Name: "database", CreationTimestamp: metav1.Unix(20, 0)}, Spec: v1.PodSpec{Priority: &high}},
		{ObjectMeta: metav1.ObjectMeta{Name: "batch", CreationTimestamp: metav1.Unix(10, 0)}},
	}

	sort.Sort(podsort.PodsByCreationTime(pods))
	fmt.Println("by age:", pods[0].Name, pods[1].Name)
	sort.Sort(podsort.PodsByPriority(pods))
	fmt.Println("by priority:", pods[0].Name, pods[1].Name)
	// Output:
	// by age: batch database
	// by priority: database batch
}

func ExampleKendallTau() {
	intended := []float64{1, 2, 3, 4}
	startedAt := []float64{0.1, 0.9, 0.7, 1.5}

	tau, ok := podsort.KendallTau(intended, startedAt)
	fmt.Printf("%.2f %t\n", tau, ok)
	// Output: 0.67 true
}

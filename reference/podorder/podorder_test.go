package podorder

import (
	"maps"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func pod(name string, priority int32, grace, request int64) *v1.Pod {
	requests := v1.ResourceList{v1.ResourceMemory: *resource.NewQuantity(request, resource.BinarySI)}
	return &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1.PodSpec{
		Priority: &priority, TerminationGracePeriodSeconds: &grace, Containers: []v1.Container{{Resources: v1.ResourceRequirements{Requests: requests}}},
	}}
}

func TestAShutdownSkipsEmptyGroupsAndWaitsOnlyForPods(t *testing.T) {
	groups := []ShutdownGroup{{0, 10}, {100, 60}, {200, 60}, {300, 5}}
	got := Shutdown(groups, []*v1.Pod{pod("top", 999, 30, 0), pod("below-all", -1, 30, 0), pod("short", 99, 2, 0), pod("on-the-edge", 200, 7, 0)})
	const s = time.Second
	want := map[string]Stop{"below-all": {0, 0, 10 * s}, "short": {0, 0, 2 * s}, "on-the-edge": {2, 10 * s, 7 * s}, "top": {3, 17 * s, 5 * s}}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEvictionGoesByRequestsThenPriorityThenUse(t *testing.T) {
	static := pod("static", 0, 0, 0)
	static.Annotations = map[string]string{v1.MirrorPodAnnotationKey: ""}
	got := Eviction([]Use{
		{pod("at-its-request", -5, 0, 50), 50}, {pod("important", 10, 0, 0), 90}, {pod("critical", systemCriticalPriority, 0, 0), 90}, {static, 90},
		{pod("a-little-over", 0, 0, 80), 90}, {pod("far-over", 0, 0, 0), 20},
	})
	if want := []string{"far-over", "a-little-over", "important", "at-its-request"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

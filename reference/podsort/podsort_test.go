package podsort_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/reference/podsort"
)

func pod(name string, second int64, priority *int32) *v1.Pod {
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.Unix(second, 0)},
		Spec:       v1.PodSpec{Priority: priority},
	}
}

func names(pods []*v1.Pod) []string {
	var out []string
	for _, p := range pods {
		if p == nil {
			out = append(out, "nil")
		} else {
			out = append(out, p.Name)
		}
	}
	return out
}

func TestOrders(t *testing.T) {
	for _, tc := range []struct {
		name              string
		pods              []*v1.Pod
		byAge, byPriority []string
	}{
		{name: "no pods"},
		{
			name:       "priority outranks age",
			pods:       []*v1.Pod{pod("a", 2, new(int32(1))), pod("b", 3, new(int32(9))), pod("c", 1, new(int32(5)))},
			byAge:      []string{"c", "a", "b"},
			byPriority: []string{"b", "c", "a"},
		},
		{
			name:       "age breaks a tie in priority",
			pods:       []*v1.Pod{pod("new", 3, new(int32(10))), pod("none", 1, nil), pod("old", 2, new(int32(10)))},
			byAge:      []string{"none", "old", "new"},
			byPriority: []string{"old", "new", "none"},
		},
		{
			name:       "a nil pod and a nil priority count as 0",
			pods:       []*v1.Pod{pod("minus", 1, new(int32(-1))), pod("unset", 3, nil), nil, pod("zero", 2, new(int32(0))), pod("plus", 4, new(int32(1)))},
			byAge:      []string{"nil", "minus", "zero", "unset", "plus"},
			byPriority: []string{"plus", "nil", "zero", "unset", "minus"},
		},
		{
			name:       "the ends of int32",
			pods:       []*v1.Pod{pod("min", 1, new(int32(math.MinInt32))), pod("max", 3, new(int32(math.MaxInt32))), pod("one", 2, new(int32(1)))},
			byAge:      []string{"min", "one", "max"},
			byPriority: []string{"max", "one", "min"},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			sort.Sort(podsort.PodsByCreationTime(tc.pods))
			if got := names(tc.pods); !slices.Equal(got, tc.byAge) {
				t.Errorf("by creation time: got %v, want %v", got, tc.byAge)
			}
			sort.Sort(podsort.PodsByPriority(tc.pods))
			if got := names(tc.pods); !slices.Equal(got, tc.byPriority) {
				t.Errorf("by priority: got %v, want %v", got, tc.byPriority)
			}
		})
	}
}

func randomPods(r *rand.Rand, n int) []*v1.Pod {
	priorities := []*int32{nil, new(int32(0)), new(int32(-1)), new(int32(1)), new(int32(math.MinInt32)), new(int32(math.MaxInt32))}
	pods := make([]*v1.Pod, n)
	for i := range pods {
		if r.IntN(8) > 0 {
			pods[i] = pod("", r.Int64N(3), priorities[r.IntN(len(priorities))])
		}
	}
	return pods
}

func TestOrdersAreStrictWeakOrders(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		pods := randomPods(r, 3)
		for _, s := range []sort.Interface{podsort.PodsByCreationTime(pods), podsort.PodsByPriority(pods)} {
			tied := func(i, j int) bool { return !s.Less(i, j) && !s.Less(j, i) }
			switch {
			case s.Less(0, 0):
				t.Fatalf("%T is not irreflexive: %v", s, pods)
			case s.Less(0, 1) && s.Less(1, 0):
				t.Fatalf("%T is not asymmetric: %v", s, pods)
			case s.Less(0, 1) && s.Less(1, 2) && !s.Less(0, 2):
				t.Fatalf("%T is not transitive: %v", s, pods)
			case tied(0, 1) && tied(1, 2) && !tied(0, 2):
				t.Fatalf("ties of %T are not transitive: %v", s, pods)
			}
		}
	}
}

func TestPriorityOrderIsAgeOrderRegroupedByPriority(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 1000 {
		got := randomPods(r, r.IntN(20))
		want := slices.Clone(got)
		sort.Stable(podsort.PodsByPriority(got))
		sort.Stable(podsort.PodsByCreationTime(want))
		sort.SliceStable(want, func(i, j int) bool { return podsort.Priority(want[i]) > podsort.Priority(want[j]) })
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

package admission_test

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sort"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/reference/admission"
	"github.com/podproof/podproof/reference/podsort"
)

func tiedPods(n int, requests string, ports ...v1.ContainerPort) []*v1.Pod {
	pods := make([]*v1.Pod, n)
	for i := range pods {
		pods[i] = pod(fmt.Sprint("p", i), 1, requests, ports...)
	}
	return pods
}

func TestLargeTies(t *testing.T) {
	node := admission.Node{Allocatable: list("cpu=11 pods=110")}
	for _, tc := range []struct {
		name               string
		batch              []*v1.Pod
		outcomes, admitted int
	}{
		{"a full node with no contention", tiedPods(110, "cpu=100m"), 1, 110},
		{"one pod that can never fit", append(tiedPods(109, "cpu=100m"), pod("huge", 1, "cpu=99")), 1, 109},
		{"two of them want one port", append(tiedPods(108, "cpu=100m"), tiedPods(2, "cpu=100m", port80)...), 2, 109},
		{"all of them want one port", tiedPods(110, "cpu=100m", port80), 110, 1},
		{"twelve with room for six", tiedPods(12, "cpu=1800m"), 924, 6},
		{"twelve with room for eleven", tiedPods(12, "cpu=1"), 12, 11},
	} {
		t.Run(tc.name, func(t *testing.T) {
			outcomes := mustBatch(t, node, tc.batch, admission.ByCreationTime)
			if len(outcomes) != tc.outcomes {
				t.Errorf("got %d outcomes, want %d", len(outcomes), tc.outcomes)
			}
			for _, o := range outcomes {
				if len(o.Admitted) != tc.admitted || len(o.Rejected) != len(tc.batch)-tc.admitted {
					t.Fatalf("got %s, want %d admitted and the rest rejected", summary(o), tc.admitted)
				}
			}
		})
	}
}

func TestBatchGivesUpOnAHugeTie(t *testing.T) {
	_, err := admission.Batch(admission.Node{Allocatable: list("pods=15")}, tiedPods(30, ""), admission.ByCreationTime)
	if !errors.Is(err, admission.ErrTooManyOrders) {
		t.Errorf("got error %v, want %v", err, admission.ErrTooManyOrders)
	}
}

func randomCase(r *rand.Rand) (admission.Node, []*v1.Pod, admission.Order) {
	randomPod := func(name string) *v1.Pod {
		var requests string
		for _, resource := range []string{"cpu", "memory", "x.io/a", "x.io/b"} {
			if r.IntN(3) == 0 {
				requests += fmt.Sprintf(" %s=%d", resource, r.IntN(4))
			}
		}
		var ports []v1.ContainerPort
		if r.IntN(2) == 0 {
			ports = append(ports, v1.ContainerPort{HostPort: 80, HostIP: []string{"", "10.0.0.1", "10.0.0.2"}[r.IntN(3)]})
		}
		return withPriority(r.Int32N(4)/3, pod(name, r.Int64N(4)/3, requests, ports...))
	}
	node := admission.Node{Allocatable: list(fmt.Sprintf("cpu=%d memory=%d x.io/a=%d x.io/b=%d pods=%d", r.IntN(7), r.IntN(7), r.IntN(4), r.IntN(4), 2+r.IntN(8)))}
	if r.IntN(2) == 0 {
		node.Pods = append(node.Pods, randomPod("held"))
	}
	batch := make([]*v1.Pod, 1+r.IntN(5))
	for i := range batch {
		batch[i] = randomPod(fmt.Sprint("p", i))
	}
	return node, batch, admission.Order(r.IntN(2))
}

// permutations yields pods in every order, rearranging it in place.
func permutations(pods []*v1.Pod) iter.Seq[[]*v1.Pod] {
	return func(yield func([]*v1.Pod) bool) {
		var from func(k int) bool
		from = func(k int) bool {
			if k == len(pods) {
				return yield(pods)
			}
			for i := k; i < len(pods); i++ {
				pods[k], pods[i] = pods[i], pods[k]
				more := from(k + 1)
				pods[k], pods[i] = pods[i], pods[k]
				if !more {
					return false
				}
			}
			return true
		}
		from(0)
	}
}

// The short cuts of the search must neither lose an outcome nor invent one.
func TestTiesGiveTheOutcomesOfEveryWayToBreakThem(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	ambiguous := 0
	for i := range 1000 {
		node, batch, order := randomCase(r)
		want := map[string]bool{}
		for pods := range permutations(slices.Clone(batch)) {
			var sorter sort.Interface = podsort.PodsByCreationTime(pods)
			if order == admission.ByPriority {
				sorter = podsort.PodsByPriority(pods)
			}
			if !sort.IsSorted(sorter) {
				continue
			}
			untied := make([]*v1.Pod, len(pods))
			for position, p := range pods {
				untied[position] = p.DeepCopy()
				untied[position].CreationTimestamp = metav1.Unix(int64(position), 0)
			}
			for _, o := range mustBatch(t, node, untied, admission.ByCreationTime) {
				want[summary(o)] = true
			}
		}
		if got, want := summaries(mustBatch(t, node, batch, order)), slices.Sorted(maps.Keys(want)); !slices.Equal(got, want) {
			t.Fatalf("case %d: got %q, want %q", i, got, want)
		}
		if len(want) > 1 {
			ambiguous++
		}
	}
	if ambiguous < 100 {
		t.Errorf("only %d cases had several outcomes", ambiguous)
	}
}

func TestBatchIsPure(t *testing.T) {
	r, twin := rand.New(rand.NewPCG(2, 2)), rand.New(rand.NewPCG(2, 2))
	for i := range 300 {
		node, batch, order := randomCase(r)
		sameNode, sameBatch, _ := randomCase(twin)
		first := mustBatch(t, node, batch, order)
		if !reflect.DeepEqual(node, sameNode) || !reflect.DeepEqual(batch, sameBatch) {
			t.Fatalf("case %d: an argument was modified", i)
		}
		if second := mustBatch(t, node, batch, order); !reflect.DeepEqual(first, second) {
			t.Fatalf("case %d: got %v and then %v", i, first, second)
		}
	}
}

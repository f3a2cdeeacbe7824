package admission_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/reference/admission"
)

// summary writes an outcome as "admitted rejected:Reason", sorted by pod name.
func summary(o admission.Outcome) string {
	var words []string
	for _, p := range o.Admitted {
		words = append(words, p.Name)
	}
	for _, r := range o.Rejected {
		words = append(words, r.Pod.Name+":"+r.Reason)
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func mustBatch(t *testing.T, node admission.Node, batch []*v1.Pod, order admission.Order) []admission.Outcome {
	t.Helper()
	outcomes, err := admission.Batch(node, batch, order)
	if err != nil {
		t.Fatal(err)
	}
	return outcomes
}

func summaries(outcomes []admission.Outcome) []string {
	var all []string
	for _, o := range outcomes {
		all = append(all, summary(o))
	}
	slices.Sort(all)
	return all
}

func TestBatch(t *testing.T) {
	type pods = []*v1.Pod
	threeWantPort80 := pods{withPriority(10, pod("new", 3, "", port80)), pod("none", 1, "", port80), withPriority(10, pod("old", 2, "", port80))}
	for _, tc := range []struct {
		name        string
		allocatable string
		held, batch pods
		order       admission.Order
		want        []string
	}{
		{name: "empty batch", want: []string{""}},
		{name: "the oldest gets the port", batch: threeWantPort80, want: []string{"new:NodePorts none old:NodePorts"}},
		{name: "the oldest of the highest priority gets the port", batch: threeWantPort80, order: admission.ByPriority, want: []string{"new:NodePorts none:NodePorts old"}},
		{name: "either of two tied pods gets the port", batch: pods{pod("a", 1, "", port80), pod("b", 1, "", port80)}, want: []string{"a b:NodePorts", "a:NodePorts b"}},
		{name: "priority breaks a tie in age", batch: pods{pod("a", 1, "", port80), withPriority(1, pod("b", 1, "", port80))}, order: admission.ByPriority, want: []string{"a:NodePorts b"}},
		{name: "an admitted pod keeps its port", held: pods{pod("held", 9, "", port80)}, batch: pods{withPriority(10, pod("a", 1, "", port80))}, order: admission.ByPriority, want: []string{"a:NodePorts"}},
		{
			name: "terminal pods hold nothing and get no answer", allocatable: "cpu=1 pods=1",
			held:  pods{inPhase(v1.PodSucceeded, pod("done", 0, "cpu=1", port80))},
			batch: pods{inPhase(v1.PodFailed, pod("failed", 1, "cpu=1", port80)), pod("a", 2, "cpu=1", port80)},
			want:  []string{"a"},
		},
		{name: "a rejected pod holds nothing", allocatable: "cpu=1", batch: pods{pod("a", 1, "cpu=2", port80), pod("b", 2, "cpu=1", port80)}, want: []string{"a:OutOfcpu b"}},
		{name: "an exact fit", allocatable: "cpu=1", batch: pods{pod("a", 1, "cpu=999m"), pod("b", 2, "cpu=1m"), pod("c", 3, "cpu=1m")}, want: []string{"a b c:OutOfcpu"}},
		{name: "no request fits an overcommitted node", allocatable: "cpu=1", held: pods{pod("held", 0, "cpu=2")}, batch: pods{pod("a", 1, "cpu=0")}, want: []string{"a"}},
		{name: "the pod count is the first reason", allocatable: "pods=1", held: pods{pod("held", 0, "")}, batch: pods{pod("a", 1, "cpu=1")}, want: []string{"a:OutOfpods"}},
		{
			name: "then CPU, memory, storage, other resources and ports", allocatable: "example.com/gpu=0",
			held: pods{pod("held", 0, "", port80)},
			batch: pods{
				pod("a", 1, "cpu=1 memory=1 ephemeral-storage=1 example.com/gpu=1", port80),
				pod("b", 2, "memory=1 ephemeral-storage=1 example.com/gpu=1", port80),
				pod("c", 3, "ephemeral-storage=1 example.com/gpu=1", port80),
				pod("d", 4, "example.com/gpu=1", port80),
			},
			want: []string{"a:OutOfcpu b:OutOfmemory c:OutOfephemeral-storage d:OutOfexample.com/gpu"},
		},
		{name: "an unlisted extended resource is ignored", batch: pods{pod("a", 1, "example.com/gpu=1")}, want: []string{"a"}},
		{name: "unlisted huge pages are not", batch: pods{pod("a", 1, "hugepages-2Mi=2Mi")}, want: []string{"a:OutOfhugepages-2Mi"}},
		{name: "either of two extended resources is named", allocatable: "x.io/a=0 x.io/b=0", batch: pods{pod("a", 1, "x.io/a=1 x.io/b=1")}, want: []string{"a:OutOfx.io/a", "a:OutOfx.io/b"}},
		{
			name: "a tie can change only the reason", allocatable: "cpu=1",
			held:  pods{pod("held", 0, "", port80)},
			batch: pods{pod("a", 1, "cpu=1"), pod("b", 1, "cpu=1", port80)},
			want:  []string{"a b:NodePorts", "a b:OutOfcpu"},
		},
		{name: "a critical pod does not preempt for a port", batch: pods{pod("a", 1, "", port80), withPriority(2e9, pod("b", 2, "", port80))}, want: []string{"a b:NodePorts"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := summaries(mustBatch(t, admission.Node{Allocatable: list(tc.allocatable), Pods: tc.held}, tc.batch, tc.order))
			if !slices.Equal(got, tc.want) {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestBatchListsPodsInOrderWithTheKubeletsMessages(t *testing.T) {
	a, b, c, d := pod("a", 1, "cpu=600m", port80), pod("b", 2, ""), pod("c", 3, "cpu=500m"), pod("d", 4, "", port80)
	got := mustBatch(t, admission.Node{Allocatable: list("cpu=1")}, []*v1.Pod{d, c, b, a}, admission.ByCreationTime)[0]
	want := admission.Outcome{Admitted: []*v1.Pod{a, b}, Rejected: []admission.Rejection{
		{Pod: c, Reason: "OutOfcpu", Message: "Pod was rejected: Node didn't have enough resource: cpu, requested: 500, used: 600, capacity: 1000"},
		{Pod: d, Reason: "NodePorts", Message: "Pod was rejected: Predicate NodePorts failed: node(s) didn't have free ports for the requested pod ports"},
	}}
	if !slices.Equal(got.Admitted, want.Admitted) || !slices.Equal(got.Rejected, want.Rejected) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBatchRefusesBadInput(t *testing.T) {
	a := pod("a", 1, "")
	identified := pod("b", 1, "")
	identified.UID = "b"
	for _, tc := range []struct {
		name        string
		held, batch []*v1.Pod
		order       admission.Order
		want        string
	}{
		{name: "nil pod in the batch", batch: []*v1.Pod{nil}, want: "is nil"},
		{name: "nil pod on the node", held: []*v1.Pod{nil}, want: "is nil"},
		{name: "same pod twice", batch: []*v1.Pod{a, a}, want: `"a" is given twice`},
		{name: "same UID twice", held: []*v1.Pod{identified}, batch: []*v1.Pod{identified.DeepCopy()}, want: `"b" is given twice`},
		{name: "unknown order", order: 7, want: "unknown order 7"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if _, err := admission.Batch(admission.Node{Pods: tc.held}, tc.batch, tc.order); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got error %v, want one with %q", err, tc.want)
			}
		})
	}
}

func TestBatchDoesNotGuessAtPreemption(t *testing.T) {
	annotated := func(key, value string) *v1.Pod {
		p := pod("late", 2, "cpu=1")
		p.Annotations = map[string]string{key: value}
		return p
	}
	for _, tc := range []struct {
		name string
		late *v1.Pod
		want error
	}{
		{"system-critical", withPriority(2e9, pod("late", 2, "cpu=1")), admission.ErrPreemption},
		{"just below", withPriority(2e9-1, pod("late", 2, "cpu=1")), nil},
		{"static", annotated("kubernetes.io/config.source", "file"), admission.ErrPreemption},
		{"mirror", annotated(v1.MirrorPodAnnotationKey, "hash"), admission.ErrPreemption},
		{"from the API server", annotated("kubernetes.io/config.source", "api"), nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := admission.Batch(admission.Node{Allocatable: list("cpu=1")}, []*v1.Pod{pod("early", 1, "cpu=1"), tc.late}, admission.ByCreationTime)
			if !errors.Is(err, tc.want) {
				t.Errorf("got error %v, want %v", err, tc.want)
			}
		})
	}
}

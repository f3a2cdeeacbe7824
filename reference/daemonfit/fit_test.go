package daemonfit_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/reference/daemonfit"
)

var models = []daemonfit.Model{daemonfit.Today, daemonfit.Controller2016}

// list parses resources written as "cpu=1 memory=1Gi".
func list(text string) v1.ResourceList {
	resources := v1.ResourceList{}
	for field := range strings.FieldsSeq(text) {
		name, quantity, _ := strings.Cut(field, "=")
		resources[v1.ResourceName(name)] = resource.MustParse(quantity)
	}
	return resources
}

func spec(requests string, hostPort int32) v1.PodSpec {
	return v1.PodSpec{Containers: []v1.Container{{
		Resources: v1.ResourceRequirements{Requests: list(requests)},
		Ports:     []v1.ContainerPort{{ContainerPort: 80, HostPort: hostPort}},
	}}}
}

func daemonSet(template v1.PodSpec) *appsv1.DaemonSet {
	return &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "agent", UID: "1"},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "agent"}},
			Template: v1.PodTemplateSpec{Spec: template},
		},
	}
}

func worker(allocatable string) *v1.Node {
	return &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker"}, Status: v1.NodeStatus{Allocatable: list(allocatable)}}
}

func pod(node string, phase v1.PodPhase, spec v1.PodSpec) *v1.Pod {
	spec.NodeName = node
	return &v1.Pod{Spec: spec, Status: v1.PodStatus{Phase: phase}}
}

func TestFit(t *testing.T) {
	const noRoom, noPort = "insufficient free resources", "host port conflict"
	small, web, both := spec("memory=75M cpu=75m", 0), spec("", 666), spec("memory=75M cpu=75m", 666)
	for _, tc := range []struct {
		name     string
		template v1.PodSpec
		pods     []*v1.Pod
		causes   []string
		event    string
	}{
		{name: "empty node", template: both, pods: []*v1.Pod{nil}},
		{name: "beside a Succeeded pod", template: small, pods: []*v1.Pod{pod("worker", v1.PodSucceeded, small)}},
		{name: "beside a Failed pod", template: both, pods: []*v1.Pod{pod("worker", v1.PodFailed, both)}},
		{name: "pods elsewhere and unbound", template: both, pods: []*v1.Pod{pod("other", v1.PodRunning, both), pod("", v1.PodPending, both)}},
		{name: "an exact fit", template: spec("memory=25M cpu=125m", 0), pods: []*v1.Pod{pod("worker", v1.PodRunning, both)}},
		{"beside a running pod", small, []*v1.Pod{pod("worker", v1.PodRunning, small)}, []string{"Insufficient memory"}, noRoom},
		{"every shortage is named", spec("memory=1G cpu=1 x.io/gpu=1", 0), nil, []string{"Insufficient cpu", "Insufficient memory", "Insufficient x.io/gpu"}, noRoom},
		{"a full node", spec("", 0), []*v1.Pod{pod("worker", v1.PodRunning, small), pod("worker", v1.PodPending, web)}, []string{"Too many pods"}, noRoom},
		{"a taken port", web, []*v1.Pod{pod("worker", v1.PodRunning, web)}, []string{"didn't have free ports"}, noPort},
		{"the scheduler names the port and 2016 the shortage", both, []*v1.Pod{pod("worker", v1.PodRunning, both)}, []string{"didn't have free ports"}, noRoom},
		{"a template with only a limit", v1.PodSpec{Containers: []v1.Container{{Resources: v1.ResourceRequirements{Limits: list("cpu=1")}}}}, nil, []string{"Insufficient cpu"}, noRoom},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var event *daemonfit.Event
			if tc.event != "" {
				event = &daemonfit.Event{Type: "Normal", Reason: "FailedPlacement", Message: `failed to place pod on "worker": ` + tc.event}
			}
			for _, model := range models {
				got := daemonfit.Fit(daemonSet(tc.template), worker("memory=100M cpu=200m pods=2"), tc.pods, model)
				if got.Fits != (event == nil) || !slices.Equal(got.SchedulerCauses(), tc.causes) {
					t.Errorf("model %d: got %+v with causes %q, want causes %q", model, got, got.SchedulerCauses(), tc.causes)
				}
				if diff := cmp.Diff(event, got.Event); diff != "" {
					t.Errorf("model %d: event (-want +got):\n%s", model, diff)
				}
			}
		})
	}
}

func TestOnlyThe2016ModelIgnoresOwnPods(t *testing.T) {
	ds := daemonSet(spec("cpu=1", 666))
	selected := ds.Spec.Selector.MatchLabels
	controlledBy := func(owner metav1.Object) []metav1.OwnerReference {
		return []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))}
	}
	for _, tc := range []struct {
		name string
		meta metav1.ObjectMeta
		own  bool
	}{
		{"controlled", metav1.ObjectMeta{Namespace: "ns", OwnerReferences: controlledBy(ds)}, true},
		{"selected orphan", metav1.ObjectMeta{Namespace: "ns", Labels: selected}, true},
		{"unrelated", metav1.ObjectMeta{Namespace: "ns"}, false},
		{"other namespace", metav1.ObjectMeta{Namespace: "other", Labels: selected}, false},
		{"controlled by an earlier namesake", metav1.ObjectMeta{Namespace: "ns", Labels: selected, OwnerReferences: controlledBy(&metav1.ObjectMeta{Name: "agent", UID: "0"})}, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := pod("worker", v1.PodRunning, ds.Spec.Template.Spec)
			p.ObjectMeta = tc.meta
			if daemonfit.Fit(ds, worker("cpu=1"), []*v1.Pod{p}, daemonfit.Today).Fits {
				t.Error("today: fits, want it blocked")
			}
			if got := daemonfit.Fit(ds, worker("cpu=1"), []*v1.Pod{p}, daemonfit.Controller2016).Fits; got != tc.own {
				t.Errorf("2016: fits is %t, want %t", got, tc.own)
			}
		})
	}
}

func TestOnlyLivePodsOnTheNodeMatterAndNoneHelps(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	randomSpec := func() v1.PodSpec { return spec(fmt.Sprintf("cpu=%d memory=%d", r.IntN(3), r.IntN(3)), r.Int32N(4)) }
	fitting := map[bool]int{}
	for i := range 1000 {
		ds, node, model := daemonSet(randomSpec()), worker("cpu=4 memory=4 pods=4"), models[r.IntN(2)]
		var pods []*v1.Pod
		for range r.IntN(4) {
			pods = append(pods, pod("worker", v1.PodRunning, randomSpec()))
		}
		before := daemonfit.Fit(ds, node, pods, model)
		fitting[before.Fits]++

		pods = append(pods, pod("other", v1.PodRunning, randomSpec()), pod("worker", v1.PodSucceeded, randomSpec()), pod("worker", v1.PodFailed, randomSpec()))
		r.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
		if diff := cmp.Diff(before, daemonfit.Fit(ds, node, pods, model)); diff != "" {
			t.Fatalf("case %d: pods that do not count changed the verdict:\n%s", i, diff)
		}
		if !before.Fits && daemonfit.Fit(ds, node, append(pods, pod("worker", v1.PodRunning, randomSpec())), model).Fits {
			t.Fatalf("case %d: one more pod made room", i)
		}
	}
	if fitting[true] < 100 || fitting[false] < 100 {
		t.Errorf("the cases are one-sided: %v", fitting)
	}
}

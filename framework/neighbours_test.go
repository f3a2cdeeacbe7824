package framework

import (
	"errors"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/harness/testbed"
)

var dedicated = v1.Taint{Key: "dedicated", Effect: v1.TaintEffectNoSchedule}

// onExistingCluster returns a run with one tainted worker of 2 CPUs, whose hostname is not its name.
func onExistingCluster(t *testing.T, objects ...runtime.Object) *Run {
	t.Helper()
	t.Cleanup(func() { target = testbed.Target{} })
	target = testbed.Target{Workers: map[string]testbed.Worker{"worker": {Taints: []v1.Taint{dedicated}}}, Existing: &testbed.Existing{NonPreemptingClass: "never-preempts"}}
	r := &Run{Client: fake.NewClientset(objects...), Namespace: "spec", ports: map[int32]int32{}}
	r.Nodes = []*Node{{Name: "worker", run: r, object: &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1.LabelHostname: "host"}},
		Status:     v1.NodeStatus{Allocatable: v1.ResourceList{v1.ResourceCPU: resource.MustParse("2")}},
	}}}
	return r
}

func TestHostPortsAvoidThoseInUseAndKeepTheirConflicts(t *testing.T) {
	r := onExistingCluster(t)
	r.Node().neighbours.ports = []int32{firstSparePort, firstSparePort + 2}
	var got []int32
	for _, wanted := range []int32{80, 443, 80} {
		got = append(got, workload.Ports(r.Build(workload.New("web", workload.HostPort(wanted))))[0].HostPort)
	}
	if want := []int32{firstSparePort + 1, firstSparePort + 3, firstSparePort + 1}; !slices.Equal(got, want) {
		t.Errorf("80, 443 and 80 became %v, want %v", got, want)
	}
}

func TestAScheduledPodFindsItsNodeAndPreemptsNothing(t *testing.T) {
	pod := onExistingCluster(t).Build(workload.New("web").ScheduledTo("worker"))
	if host := pod.Spec.NodeSelector[v1.LabelHostname]; host != "host" {
		t.Errorf("it selects the hostname %q", host)
	}
	if want := []v1.Toleration{{Key: dedicated.Key, Operator: v1.TolerationOpExists, Effect: dedicated.Effect}}; !slices.Equal(pod.Spec.Tolerations, want) {
		t.Errorf("it tolerates %v, want %v", pod.Spec.Tolerations, want)
	}
	if pod.Spec.PriorityClassName != "never-preempts" || preempts(pod) {
		t.Errorf("with the class %q it may preempt", pod.Spec.PriorityClassName)
	}
}

func TestWhichPodsMayPreempt(t *testing.T) {
	for spec, want := range map[*v1.PodSpec]bool{
		{}:                          false,
		{PriorityClassName: "high"}: true,
		{PriorityClassName: "high", NodeName: "worker"}:                 false,
		{PriorityClassName: "system-node-critical", NodeName: "worker"}: true,
	} {
		if got := preempts(&v1.Pod{Spec: *spec}); got != want {
			t.Errorf("with the class %q and the node %q: got %t", spec.PriorityClassName, spec.NodeName, got)
		}
	}
}

func TestAShareIsOfWhatOtherPodsLeave(t *testing.T) {
	n := onExistingCluster(t).Node()
	n.neighbours.requests = v1.ResourceList{v1.ResourceCPU: resource.MustParse("500m")}
	if most := n.Most(v1.ResourceCPU); most.Cpu().MilliValue() != 900 {
		t.Errorf("60%% of 1500m is %v", most.Cpu())
	}
}

func TestOnlyANewTaintMakesANodeUnfit(t *testing.T) {
	n := onExistingCluster(t).Node()
	state := history.Node{Ready: v1.ConditionTrue, Taints: []v1.Taint{dedicated}}
	if !n.Fit(state) {
		t.Error("a taint from before the run counts")
	}
	if state.Taints = append(state.Taints, v1.Taint{Key: v1.TaintNodeNotReady, Effect: v1.TaintEffectNoExecute}); n.Fit(state) {
		t.Error("a new taint does not count")
	}
}

func TestOnlyAnotherUsersLivePodStopsADisruption(t *testing.T) {
	for _, tc := range []struct {
		namespace     string
		phase         v1.PodPhase
		allowed, stop bool
	}{
		{namespace: "shop", phase: v1.PodRunning, stop: true},
		{namespace: "shop", phase: v1.PodRunning, allowed: true},
		{namespace: "shop", phase: v1.PodSucceeded},
		{namespace: "spec", phase: v1.PodRunning},
	} {
		r := onExistingCluster(t, &v1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: tc.namespace, Name: "web"}, Spec: v1.PodSpec{NodeName: "worker"}, Status: v1.PodStatus{Phase: tc.phase},
		})
		target.Existing.Occupied = tc.allowed
		if err := r.Node().stillUnoccupied(t.Context()); (err != nil) != tc.stop || tc.stop && !strings.Contains(err.Error(), "shop/web") {
			t.Errorf("%+v: got %v", tc, err)
		}
	}
}

func TestOnlyUnderSELinuxIsAJournalingContainerUnconfined(t *testing.T) {
	r := onExistingCluster(t)
	for _, enforcing := range []bool{false, true} {
		r.Node().inside.Description.SELinux = enforcing
		pod := r.Build(workload.New("web").Init("init").With(func(p *v1.Pod) { p.Spec.Containers = append(p.Spec.Containers, v1.Container{Image: "theirs"}) }))
		var got []bool
		for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			got = append(got, c.SecurityContext != nil && c.SecurityContext.SELinuxOptions != nil)
		}
		if want := []bool{enforcing, enforcing, false}; !slices.Equal(got, want) {
			t.Errorf("with SELinux %t, the unconfined are %v, want %v", enforcing, got, want)
		}
	}
}

func TestCriticalPodsAreExcusedOnlyIfTheyAloneAreRefused(t *testing.T) {
	for _, tc := range []struct {
		name, why        string
		allPods, excused bool
	}{
		{"a policy on critical pods", "policy", false, true},
		{"a policy on all pods", "policy", true, false},
		{"a user who may make no quota", "insufficient quota to match these scopes", false, false},
	} {
		r := onExistingCluster(t)
		r.listing.Spec.Hazards = []guarantee.Hazard{guarantee.Eviction}
		target.Existing.Allowed = r.listing.Spec.Hazards
		r.Client.(*fake.Clientset).PrependReactor("create", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
			pod, isPod := action.(clienttesting.CreateAction).GetObject().(*v1.Pod)
			return !isPod || tc.allPods || pod.Spec.PriorityClassName != "", nil, apierrors.NewForbidden(action.GetResource().GroupResource(), "", errors.New(tc.why))
		})
		if why, err := r.Node().admitCriticalPods(t.Context()); (err == nil) != tc.excused || tc.excused && why == "" {
			t.Errorf("%s: got %q, %v", tc.name, why, err)
		}
	}
}

func TestAGhostNodeMayBeGoneAlready(t *testing.T) {
	r := onExistingCluster(t, &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "ghost"}})
	for range 2 {
		r.DeleteGhostNode(t.Context(), "ghost")
	}
	if _, err := r.Client.CoreV1().Nodes().Get(t.Context(), "ghost", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("getting the node gives %v", err)
	}
}

package existing

import (
	"os"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/podproof/podproof/internal/base/usage"
)

func newNode(name string, changes ...func(*v1.Node)) *v1.Node {
	node := &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"name": name}},
		Status: v1.NodeStatus{
			Conditions: []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionTrue}},
			NodeInfo:   v1.NodeSystemInfo{OperatingSystem: "linux", KubeletVersion: "v1.37.2", ContainerRuntimeVersion: "containerd://2.1.0"},
		},
	}
	for _, change := range changes {
		change(node)
	}
	return node
}

func newPod(namespace, name, node, ownerKind string, phase v1.PodPhase) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: v1.PodSpec{NodeName: node}, Status: v1.PodStatus{Phase: phase}}
	if ownerKind != "" {
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: ownerKind, Controller: new(true)}}
	}
	return pod
}

// mixedCluster has a node of every kind that choosing tells apart.
func mixedCluster(t *testing.T) inventory {
	t.Helper()
	host, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	unready := func(n *v1.Node) {
		n.Status.Conditions[0].Status = v1.ConditionUnknown
		n.Spec.Taints = []v1.Taint{{Key: v1.TaintNodeUnreachable, Effect: v1.TaintEffectNoExecute}}
	}
	c, err := takeInventory(t.Context(), fake.NewSimpleClientset([]runtime.Object{
		newNode("idle"), newNode("busy"), newNode("mine"), newNode("down", unready), newNode("leased", unready),
		newNode("boss", func(n *v1.Node) { n.Labels["node-role.kubernetes.io/control-plane"] = "" }),
		newNode("tainted", func(n *v1.Node) { n.Spec.Taints = []v1.Taint{{Key: "gpu", Effect: v1.TaintEffectNoSchedule}} }),
		newNode("crio", func(n *v1.Node) { n.Status.NodeInfo.ContainerRuntimeVersion = "cri-o://1.37" }),
		newNode("docker", func(n *v1.Node) { n.Status.NodeInfo.ContainerRuntimeVersion = "docker://28" }),
		newNode("windows", func(n *v1.Node) { n.Status.NodeInfo.OperatingSystem = "windows" }),
		newPod("kube-system", "proxy", "idle", "DaemonSet", v1.PodRunning), newPod("kube-system", "static", "idle", "Node", v1.PodRunning),
		newPod("shop", "done", "idle", "Job", v1.PodSucceeded), newPod("podproof-abcdef-ports-1", "holder", "idle", "", v1.PodRunning),
		newPod("shop", "web", "busy", "ReplicaSet", v1.PodRunning), newPod("ci", host, "mine", "", v1.PodRunning),
		&coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "podproof-leased", Labels: map[string]string{"podproof.io/lease": "node"}},
			Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())},
		},
	}...))
	if err != nil {
		t.Fatal(err)
	}
	c.version = "v1.37.2"
	return c
}

func TestChoosingNodes(t *testing.T) {
	c := mixedCluster(t)
	for _, tc := range []struct{ selector, allow, chosen, refusal string }{
		{selector: "", chosen: "crio docker idle leased mine busy"},
		{selector: "name in (idle,tainted,leased)", chosen: "idle leased tainted"},
		{selector: "name=absent", refusal: "matches no node"},
		{selector: "name=busy", allow: "all-faults", refusal: "busy: it runs other people's pods, such as shop/web (--allow occupied"},
		{selector: "name=busy", allow: "occupied", chosen: "busy"},
		{selector: "name=boss", allow: "all-faults,occupied,own-node", refusal: "boss: it is a control-plane node"},
		{selector: "name=boss", allow: "control-plane", chosen: "boss"},
		{selector: "name=mine", allow: "occupied", refusal: "mine: podproof itself runs on it"},
		{selector: "name=mine", allow: "own-node", chosen: "mine"},
		{selector: "name in (idle,down)", refusal: "down: it is not Ready"},
		{selector: "name=crio", chosen: "crio"},
		{selector: "name=docker", refusal: `docker: its runtime is "docker://28"`},
		{selector: "name=windows", refusal: "not Linux"},
	} {
		nodes, err := c.choose(Options{DisruptNodes: tc.selector, Allow: strings.Split(tc.allow, ",")})
		var names []string
		for _, node := range nodes {
			names = append(names, node.Name)
		}
		refused := usage.Is(err) && strings.Contains(err.Error(), tc.refusal)
		if strings.Join(names, " ") != tc.chosen || refused != (tc.refusal != "") {
			t.Errorf("%+v: it chose %v, with the error %v", tc, names, err)
		}
	}
}

func TestOnlyLastingTaintsAreTolerated(t *testing.T) {
	c := mixedCluster(t)
	for _, node := range c.nodes {
		if want, checked := map[string]int{"tainted": 1, "leased": 0}[node.Name]; checked && len(c.standingTaints(node)) != want {
			t.Errorf("node %s has the standing taints %v", node.Name, c.standingTaints(node))
		}
	}
}

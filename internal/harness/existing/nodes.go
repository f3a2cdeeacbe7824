package existing

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/podproof/podproof/internal/base/skew"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/harness/lease"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// unnamedLimit is how many nodes a run takes when the user named none. More
// would only stand idle: that is about how many specs disrupt nothing.
const unnamedLimit = 16

// inventory is what choosing nodes goes by.
type inventory struct {
	version string
	nodes   []v1.Node
	// leased are the nodes that another run's specs may be disrupting just now.
	leased []string
	// otherPods holds, by node, other people's pods that are not daemons.
	otherPods map[string][]string
	// own holds the nodes that this program runs on, or depends on.
	own map[string]bool
}

// Resident reports whether a pod makes its node occupied: it is live, and is
// neither part of the node, as a daemon or a static pod is, nor podproof's.
func Resident(pod *v1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	daemon := owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node")
	return !podutil.IsPodTerminal(pod) && !daemon && !runNamespace.MatchString(pod.Namespace) && !isSelf(pod)
}

// Outside a pod or a Linux host, these are simply empty.
var (
	host, _         = os.Hostname()
	ownNamespace, _ = os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
)

// isSelf reports whether a pod runs this program, or the Sonobuoy that started it.
func isSelf(pod *v1.Pod) bool {
	return pod.Name == host || pod.Namespace == string(ownNamespace) && pod.Labels["sonobuoy-component"] != ""
}

func takeInventory(ctx context.Context, client kubernetes.Interface) (inventory, error) {
	c := inventory{otherPods: map[string][]string{}, own: map[string]bool{}}
	version, err := client.Discovery().ServerVersion()
	if err != nil {
		return c, err
	}
	// A spec may end between any two of these calls, so leases are read on both sides.
	before, err := lease.InUse(ctx, client)
	if err != nil {
		return c, err
	}
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: "!" + testbed.RunLabel})
	if err != nil {
		return c, err
	}
	after, err := lease.InUse(ctx, client)
	if err != nil {
		return c, err
	}
	c.version, c.nodes, c.leased = version.GitVersion, nodes.Items, slices.Concat(before, after)
	return c, c.countPods(ctx, client)
}

func (c *inventory) countPods(ctx context.Context, client kubernetes.Interface) error {
	machine, _ := os.ReadFile("/etc/machine-id")
	for _, node := range c.nodes {
		id := node.Status.NodeInfo.MachineID
		c.own[node.Name] = node.Name == host || node.Labels[v1.LabelHostname] == host || id != "" && id == strings.TrimSpace(string(machine))
	}
	pods := pager.New(func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
		return client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, o)
	})
	return pods.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		pod := object.(*v1.Pod)
		switch node := pod.Spec.NodeName; {
		case isSelf(pod) && !podutil.IsPodTerminal(pod):
			c.own[node] = true
		case Resident(pod):
			c.otherPods[node] = append(c.otherPods[node], pod.Namespace+"/"+pod.Name)
		}
		return nil
	})
}

// choose returns the nodes that the user named, or refuses and names every one
// that stands in the way. With none named, it returns some that take ordinary pods.
func (c inventory) choose(o Options) ([]v1.Node, error) {
	if o.DisruptNodes == "" {
		return c.chooseUnnamed()
	}
	selector, err := labels.Parse(o.DisruptNodes)
	if err != nil {
		return nil, usage.Wrap(err)
	}
	named := slices.DeleteFunc(slices.Clone(c.nodes), func(n v1.Node) bool { return !selector.Matches(labels.Set(n.Labels)) })
	objections := ""
	for _, node := range named {
		for _, why := range append(c.unfit(node), c.unsafe(node, o)...) {
			objections += "\n  " + node.Name + ": " + why
		}
	}
	switch {
	case len(named) == 0:
		return nil, usage.Wrap(fmt.Errorf("--disrupt-nodes %q matches no node; it is a label selector, such as %s=NAME", o.DisruptNodes, v1.LabelHostname))
	case objections != "":
		return nil, usage.Wrap(fmt.Errorf("--disrupt-nodes %q matches nodes that podproof will not disrupt:%s", o.DisruptNodes, objections))
	}
	return named, nil
}

func (c inventory) chooseUnnamed() ([]v1.Node, error) {
	usable := slices.DeleteFunc(slices.Clone(c.nodes), func(n v1.Node) bool { return len(c.unfit(n)) > 0 || len(c.standingTaints(n)) > 0 })
	if workers := slices.DeleteFunc(slices.Clone(usable), runsControlPlane); len(workers) > 0 {
		usable = workers
	}
	if len(usable) == 0 {
		return nil, fmt.Errorf("none of the %d nodes is a Ready, untainted Linux node with a supported kubelet", len(c.nodes))
	}
	slices.SortStableFunc(usable, func(a, b v1.Node) int { return len(c.otherPods[a.Name]) - len(c.otherPods[b.Name]) })
	return usable[:min(len(usable), unnamedLimit)], nil
}

// unfit says why no spec could run on a node.
func (c inventory) unfit(node v1.Node) (reasons []string) {
	info := node.Status.NodeInfo
	ready := slices.ContainsFunc(node.Status.Conditions, func(c v1.NodeCondition) bool { return c.Type == v1.NodeReady && c.Status == v1.ConditionTrue })
	if !ready && !slices.Contains(c.leased, node.Name) {
		return []string{"it is not Ready"}
	}
	if slices.ContainsFunc(node.Spec.Taints, setByASpec) && !slices.Contains(c.leased, node.Name) {
		reasons = append(reasons, "a run that died left a taint on it, which `podproof clean --kubeconfig FILE` removes")
	}
	if info.OperatingSystem != "linux" {
		reasons = append(reasons, fmt.Sprintf("it runs %q, not Linux", info.OperatingSystem))
	}
	if err := skew.Check(info.KubeletVersion, c.version); err != nil {
		reasons = append(reasons, err.Error())
	}
	return reasons
}

// unsafe says why a node must not be disrupted.
func (c inventory) unsafe(node v1.Node, o Options) (reasons []string) {
	object := func(word string, applies bool, why string) {
		if applies && !o.allows(word) {
			reasons = append(reasons, why+" (--allow "+word+" overrides this)")
		}
	}
	if runtime := node.Status.NodeInfo.ContainerRuntimeVersion; !strings.HasPrefix(runtime, "containerd://") && !strings.HasPrefix(runtime, "cri-o://") {
		reasons = append(reasons, fmt.Sprintf("its runtime is %q, and only containerd and CRI-O can be driven", runtime))
	}
	otherPods := c.otherPods[node.Name]
	object(controlPlane, runsControlPlane(node), "it is a control-plane node")
	object(ownNode, c.own[node.Name], "podproof itself runs on it")
	object(occupied, len(otherPods) > 0, "it runs other people's pods, such as "+strings.Join(otherPods[:min(len(otherPods), 3)], ", "))
	return reasons
}

func runsControlPlane(node v1.Node) bool {
	return slices.ContainsFunc([]string{"control-plane", "controlplane", "master", "etcd"}, func(role string) bool {
		return metav1.HasLabel(node.ObjectMeta, "node-role.kubernetes.io/"+role)
	})
}

// standingTaints returns the taints that are meant to be there, and not those
// of the node's health or of another run's spec.
func (c inventory) standingTaints(node v1.Node) []v1.Taint {
	return slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t v1.Taint) bool {
		ofHealth := strings.HasPrefix(t.Key, "node.kubernetes.io/") && t.Key != v1.TaintNodeUnschedulable
		return setByASpec(t) || ofHealth && slices.Contains(c.leased, node.Name)
	})
}

func setByASpec(t v1.Taint) bool {
	return strings.HasPrefix(t.Key, testbed.NodeKeyPrefix+"podproof-")
}

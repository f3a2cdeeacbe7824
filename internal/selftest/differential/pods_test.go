package differential

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	internalpod "k8s.io/kubernetes/pkg/api/pod"
	"k8s.io/kubernetes/pkg/apis/core"
	corev1 "k8s.io/kubernetes/pkg/apis/core/v1"
)

const (
	hugePages v1.ResourceName = "hugepages-2Mi"
	gpu       v1.ResourceName = "example.com/gpu"
	fpga      v1.ResourceName = "example.com/fpga"
)

// A stock is a resource with the amounts that pods ask for and nodes have.
// They are few, so that exact fits are common.
type stock struct {
	name        v1.ResourceName
	asked, held []resource.Quantity
}

var stocks = []stock{
	{v1.ResourceCPU, quantities("0", "1m", "250m", "500m", "1"), quantities("500m", "1", "2", "8")},
	{v1.ResourceMemory, quantities("0", "1500m", "500M", "512Mi", "1Gi"), quantities("1G", "1Gi", "2Gi", "8Gi")},
	{v1.ResourceEphemeralStorage, quantities("0", "1Gi"), quantities("1Gi", "8Gi")},
	{hugePages, quantities("2Mi", "4Mi"), quantities("0", "8Mi", "64Mi")},
	{gpu, quantities("0", "1", "2"), quantities("0", "2", "8")},
	{fpga, quantities("1"), quantities("0", "2")},
}

// podLevelStocks are the resources that spec.resources may name.
var podLevelStocks = []stock{stocks[0], stocks[1], stocks[3]}

func quantities(texts ...string) []resource.Quantity {
	var parsed []resource.Quantity
	for _, text := range texts {
		parsed = append(parsed, resource.MustParse(text))
	}
	return parsed
}

func (c *trial) node() *v1.Node {
	allocatable := v1.ResourceList{v1.ResourcePods: *resource.NewQuantity(pick[int64](c, 2, 4, 110), resource.DecimalSI)}
	for _, s := range stocks {
		if !c.oneIn(6) {
			allocatable[s.name] = pick(c, s.held...)
		}
	}
	return &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker"}, Status: v1.NodeStatus{Allocatable: allocatable}}
}

// requirements names each resource with a chance of one in rarity.
func (c *trial) requirements(from []stock, rarity int) v1.ResourceRequirements {
	r := v1.ResourceRequirements{Requests: v1.ResourceList{}, Limits: v1.ResourceList{}}
	for _, s := range from {
		if !c.oneIn(rarity) {
			continue
		}
		i := c.IntN(len(s.asked))
		request, limit := s.asked[i], s.asked[i]
		// Validation demands a limit, and no other request, for these.
		exact := s.name == hugePages || s.name == gpu || s.name == fpga
		if !exact {
			limit = pick(c, s.asked[i:]...)
		}
		if c.oneIn(3) {
			r.Limits[s.name] = limit
			continue
		}
		r.Requests[s.name] = request
		if exact || c.oneIn(2) {
			r.Limits[s.name] = limit
		}
	}
	return r
}

func (c *trial) container(rarity int) v1.Container {
	container := v1.Container{Resources: c.requirements(stocks, rarity)}
	for range c.IntN(3) {
		container.Ports = append(container.Ports, v1.ContainerPort{
			ContainerPort: pick[int32](c, 80, 443),
			HostPort:      pick[int32](c, 0, 0, 80, 443),
			Protocol:      pick(c, "", v1.ProtocolTCP, v1.ProtocolUDP, v1.ProtocolSCTP),
			HostIP:        pick(c, "", "0.0.0.0", "10.0.0.1", "10.0.0.2", "::"),
		})
	}
	return container
}

// pod returns a pod as a user would write it, with no defaults filled in.
func (c *trial) pod(name string, rarity int) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
	pod.Spec.HostNetwork = c.oneIn(6)
	for range pick(c, 0, 0, 1, 3) {
		container := c.container(rarity)
		container.RestartPolicy = pick(c, nil, new(v1.ContainerRestartPolicyAlways), new(v1.ContainerRestartPolicyAlways), new(v1.ContainerRestartPolicyOnFailure))
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, container)
	}
	for range 1 + c.IntN(2) {
		pod.Spec.Containers = append(pod.Spec.Containers, c.container(rarity))
	}
	if c.oneIn(5) {
		pod.Spec.Resources = new(c.requirements(podLevelStocks, 2))
	}
	if c.oneIn(5) {
		pod.Spec.Overhead = c.requirements(stocks[:2], 2).Requests
	}
	return pod
}

// boundPods returns fewer than limit pods on the node, a few of them terminal.
func (c *trial) boundPods(prefix string, limit int, node *v1.Node) []*v1.Pod {
	pods := make([]*v1.Pod, c.IntN(limit))
	for i := range pods {
		pods[i] = c.pod(fmt.Sprint(prefix, i), 7)
		pods[i].Spec.NodeName = node.Name
		pods[i].Status.Phase = pick(c, v1.PodPending, v1.PodRunning)
		if c.oneIn(6) {
			pods[i].Status.Phase = pick(c, v1.PodSucceeded, v1.PodFailed)
		}
	}
	return pods
}

// stored returns a copy of the pod with the API server's defaults, which is
// the only form in which the kubelet and the scheduler ever see one.
func (c *trial) stored(pod *v1.Pod) *v1.Pod {
	pod = pod.DeepCopy()
	corev1.SetObjectDefaults_Pod(pod)
	if pod.Spec.Resources == nil {
		return pod
	}
	internal, defaulted := &core.Pod{}, &v1.Pod{}
	if err := corev1.Convert_v1_Pod_To_core_Pod(pod, internal, nil); err != nil {
		c.t.Fatal(err)
	}
	internalpod.DefaultPodLevelResources(internal)
	if err := corev1.Convert_core_Pod_To_v1_Pod(internal, defaulted, nil); err != nil {
		c.t.Fatal(err)
	}
	return defaulted
}

func names(pods []*v1.Pod) []string {
	var all []string
	for _, pod := range pods {
		all = append(all, pod.Name)
	}
	return all
}

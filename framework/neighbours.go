package framework

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/harness/existing"
)

// firstSparePort is below the ranges of node ports and of outgoing connections.
const firstSparePort = 21000

// neighbours is what other people's pods and programs have of a node of an existing cluster.
type neighbours struct {
	requests v1.ResourceList
	ports    []int32
}

// measureNeighbours looks again for each spec, because pods come and go during a run.
func (n *Node) measureNeighbours(ctx context.Context) (err error) {
	if target.Existing == nil {
		return nil
	}
	n.neighbours = neighbours{}
	if n.neighbours.ports, err = n.inside.PortsInUse(ctx); err != nil {
		return err
	}
	pods, err := n.otherPods(ctx)
	for _, pod := range pods {
		requests := resourcehelper.PodRequests(&pod, resourcehelper.PodResourcesOptions{})
		requests[v1.ResourcePods] = resource.MustParse("1")
		n.neighbours.requests = quota.Add(n.neighbours.requests, requests)
		for _, port := range workload.Ports(&pod) {
			n.neighbours.ports = append(n.neighbours.ports, port.HostPort)
		}
	}
	return err
}

func (n *Node) otherPods(ctx context.Context) ([]v1.Pod, error) {
	pods, err := n.run.Client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + n.Name})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(pods.Items, func(pod v1.Pod) bool { return podutil.IsPodTerminal(&pod) || pod.Namespace == n.run.Namespace }), nil
}

// stillUnoccupied comes just before each disruption, since the scheduler may use the node at any time.
func (n *Node) stillUnoccupied(ctx context.Context) error {
	if target.Existing == nil || target.Existing.Occupied {
		return nil
	}
	pods, err := n.otherPods(ctx)
	for _, pod := range pods {
		if existing.Resident(&pod) {
			return fmt.Errorf("pod %s/%s has come to node %s; cordon the node, or say --allow occupied", pod.Namespace, pod.Name, n.Name)
		}
	}
	return err
}

// adapt makes a pod fit the spec's nodes as they are: their taints, their
// hostname labels, their SELinux and the ports that are taken.
func (r *Run) adapt(pod *v1.Pod) {
	if preempts(pod) {
		r.risk(guarantee.Eviction)
	}
	for _, n := range r.Nodes {
		for _, taint := range target.Workers[n.Name].Taints {
			toleration := v1.Toleration{Key: taint.Key, Operator: v1.TolerationOpExists, Effect: taint.Effect}
			if !slices.Contains(pod.Spec.Tolerations, toleration) {
				pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration)
			}
		}
		if n.Description().SELinux {
			unconfine(pod)
		}
		if pod.Spec.NodeSelector[v1.LabelHostname] == n.Name {
			pod.Spec.NodeSelector[v1.LabelHostname] = n.object.Labels[v1.LabelHostname]
		}
	}
	if target.Existing == nil {
		return
	}
	if pod.Spec.NodeName == "" && pod.Spec.PriorityClassName == "" {
		// Even a pod with no class preempts those below the default priority.
		pod.Spec.PriorityClassName = target.Existing.NonPreemptingClass
	}
	for _, port := range workload.Ports(pod) {
		if pod.Spec.HostNetwork {
			port.ContainerPort = r.sparePort(port.ContainerPort)
			port.HostPort = port.ContainerPort
		} else if port.HostPort != 0 {
			port.HostPort = r.sparePort(port.HostPort)
		}
	}
}

// unconfine lets the containers that keep a journal write to the node. A label on
// the folder would not do, as each new sandbox gets another level.
func unconfine(pod *v1.Pod) {
	for c := range podutil.ContainerIter(&pod.Spec, podutil.AllContainers) {
		if workload.Journals(c) {
			c.SecurityContext = cmp.Or(c.SecurityContext, &v1.SecurityContext{})
			c.SecurityContext.SELinuxOptions = &v1.SELinuxOptions{Type: "spc_t"}
		}
	}
}

// sparePort gives equal ports the same stand-in, and different ones different stand-ins.
func (r *Run) sparePort(wanted int32) int32 {
	taken := slices.Collect(maps.Values(r.ports))
	for _, n := range r.Nodes {
		taken = append(taken, n.neighbours.ports...)
	}
	for port := int32(firstSparePort); r.ports[wanted] == 0; port++ {
		if !slices.Contains(taken, port) {
			r.ports[wanted] = port
		}
	}
	return r.ports[wanted]
}

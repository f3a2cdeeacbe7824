package framework

import (
	"context"
	"encoding/json"

	"github.com/onsi/ginkgo/v2"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/workload"
)

// UnlessStaticPods is an UnlessNode for a spec that is about static pods alone.
// One that has other cases too calls AddStaticPods.
func UnlessStaticPods(ctx context.Context, n *Node) string {
	if dir := n.staticPodPath(); dir == "" || !n.Has(ctx, dir+"/.") {
		return "the kubelet has no folder of static pods (staticPodPath)"
	}
	return ""
}

// AddStaticPod gives the kubelet a static pod, and returns its mirror pod's name.
func (n *Node) AddStaticPod(ctx context.Context, pod *workload.Pod) string {
	ginkgo.GinkgoHelper()
	n.run.require(guarantee.WholeNode)
	dir := n.staticPodPath()
	if dir == "" {
		ginkgo.Fail("the kubelet of " + n.Name + " has no staticPodPath")
	}
	manifest, err := json.Marshal(n.run.Build(pod))
	Must(err)
	n.hold(ctx, removeObjects, node.StaticPodChange(dir, n.run.Namespace+"-"+pod.Name(), manifest))
	return pod.Name() + "-" + n.Name
}

// ChangeStaticPod replaces the manifest of a pod of AddStaticPod's.
func (n *Node) ChangeStaticPod(ctx context.Context, pod *workload.Pod) {
	ginkgo.GinkgoHelper()
	n.announce(history.Request{Verb: history.DropManifest, Pod: pod.Name()})
	n.AddStaticPod(ctx, pod)
}

// RemoveStaticPod removes the manifest of a pod of AddStaticPod's.
func (n *Node) RemoveStaticPod(ctx context.Context, pod string) {
	ginkgo.GinkgoHelper()
	n.announce(history.Request{Verb: history.DropManifest, Pod: pod, Removed: true})
	_, err := n.inside.Run(ctx, node.StaticPodChange(n.staticPodPath(), n.run.Namespace+"-"+pod, nil).Undo)
	Must(err)
}

// RestoreStaticPod puts back the very manifest that RemoveStaticPod has removed.
func (n *Node) RestoreStaticPod(ctx context.Context, pod *workload.Pod) {
	ginkgo.GinkgoHelper()
	n.announce(history.Request{Verb: history.RestoreManifest, Pod: pod.Name()})
	n.AddStaticPod(ctx, pod)
}

func (n *Node) announce(request history.Request) {
	request.Pod += "-" + n.Name
	n.run.recorder.Record(history.Record{Request: &request})
}

// AddStaticPods is AddStaticPod for each pod, and adds none to a node that lacks history.StaticPods.
func (n *Node) AddStaticPods(ctx context.Context, pods ...*workload.Pod) (mirrors []string) {
	ginkgo.GinkgoHelper()
	if !n.Offers(ctx, history.StaticPods) {
		return nil
	}
	for _, pod := range pods {
		mirrors = append(mirrors, n.AddStaticPod(ctx, pod))
	}
	return mirrors
}

func (n *Node) staticPodPath() string {
	ginkgo.GinkgoHelper()
	Must(n.configUnread)
	return n.Description().StaticPods
}

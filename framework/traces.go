package framework

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/reference/lifecycle"
)

// Traces says, by the name of each pod, which of these the node has of it, with spaces between them:
// cgroup, folder, mount, logs, container, sandbox, address and host-port.
func (n *Node) Traces(ctx context.Context, pods ...string) map[string]string {
	ginkgo.GinkgoHelper()
	n.run.sync(ctx)
	found, err := n.traces(ctx, pods)
	Must(err)
	if len(found) < len(pods) {
		ginkgo.Fail("a pod that the API never showed has no traces to look for")
	}
	return found
}

func (n *Node) traces(ctx context.Context, pods []string) (map[string]string, error) {
	var objects []*v1.Pod
	n.run.View(func(h *history.History) {
		for _, name := range pods {
			if s, seen := h.Pod(name).States.Last(); seen {
				object := s.DeepCopy()
				if s.Mirror() { // The node knows the pod by the hash of its manifest.
					object.UID = types.UID(s.Annotations[v1.MirrorPodAnnotationKey])
				}
				for _, earlier := range h.Pod(name).States {
					if ip := (v1.PodIP{IP: earlier.Status.PodIP}); earlier.UID == s.UID && ip.IP != "" && !slices.Contains(object.Status.PodIPs, ip) {
						object.Status.PodIPs = append(object.Status.PodIPs, ip)
					}
				}
				objects = append(objects, object)
			}
		}
	})
	return n.workloads.Traces(ctx, objects...)
}

// TracesOfAddress says which of address and host-port the node has for the IP address that a pod had in one of its states.
func (n *Node) TracesOfAddress(ctx context.Context, s history.State) string {
	ginkgo.GinkgoHelper()
	found, err := n.workloads.Traces(ctx, s.Pod)
	Must(err)
	return onlyKinds(found[s.Name], "address", "host-port")
}

// NoteWhenCleanedUp is NoteWhen for the cgroups, folders and mounts of pods, which go with no wait for a garbage collection. The facts leave out pods that have none.
func (n *Node) NoteWhenCleanedUp(ctx context.Context, name string, pods ...string) {
	ginkgo.GinkgoHelper()
	look := func() map[string]string { return n.tracesOfKinds(ctx, pods, "cgroup", "folder", "mount") }
	n.NoteWhen(ctx, name, look, func(left map[string]string) bool { return len(left) == 0 })
}

// NoteAddresses marks which of some pods hold an IP address now. The facts leave out the others.
func (n *Node) NoteAddresses(ctx context.Context, name string, pods ...string) {
	ginkgo.GinkgoHelper()
	n.run.Note(ctx, name, n.tracesOfKinds(ctx, pods, "address"))
}

func (n *Node) tracesOfKinds(ctx context.Context, pods []string, wanted ...string) map[string]string {
	ginkgo.GinkgoHelper()
	found := map[string]string{}
	for pod, all := range n.Traces(ctx, pods...) {
		if kinds := onlyKinds(all, wanted...); kinds != "" {
			found[pod] = kinds
		}
	}
	return found
}

func onlyKinds(traces string, wanted ...string) string {
	return strings.Join(slices.DeleteFunc(strings.Fields(traces), func(kind string) bool { return !slices.Contains(wanted, kind) }), " ")
}

// leakInterval is how often a node is searched while it has yet to collect its garbage.
const leakInterval = 5 * time.Second

// AwaitCollection waits until the node has nothing of pods that have gone, or has had its time for that, and records what it has.
func (n *Node) AwaitCollection(ctx context.Context, pods ...string) {
	ginkgo.GinkgoHelper()
	n.observe(ctx) // Only the runtime can tell that a pod which was deleted by force has stopped.
	due := n.run.Mark(ctx, "collecting").Time.Add(lifecycle.Collected)
	for {
		asked := n.run.Mark(ctx, "searching")
		left := n.Traces(ctx, pods...)
		if asked.Time.After(due) || strings.Join(slices.Collect(maps.Values(left)), "") == "" {
			n.run.recorder.Record(history.Record{Traces: &history.Traces{Node: n.Name, Asked: asked, Left: left}})
			return
		}
		n.run.waitBriefly(ctx, leakInterval, func(*history.History) bool { return false })
	}
}

// observeLeaks searches the node for the pods that went long ago, as in a long scenario.
func (n *Node) observeLeaks(ctx context.Context) {
	var gone []string
	n.run.View(func(h *history.History) {
		for _, pod := range h.Pods {
			if s, seen := pod.States.Last(); seen && s.Deleted && s.Spec.NodeName == n.Name && time.Since(s.At.Time) > lifecycle.Collected {
				gone = append(gone, pod.Name)
			}
		}
	})
	if len(gone) == 0 {
		return
	}
	asked := n.run.recorder.Now()
	if left, err := n.traces(ctx, gone); err == nil {
		n.run.recorder.Record(history.Record{Traces: &history.Traces{Node: n.Name, Asked: asked, Left: left}})
	}
}

package framework

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/onsi/ginkgo/v2"
	statsapi "k8s.io/kubelet/pkg/apis/stats/v1alpha1"
)

// memoryHeadroom allows for what the node's use of memory does by itself.
const memoryHeadroom = 400 << 20

// memory is a node's figures, in bytes.
type memory struct {
	available, allocatable int64
	// ofPods is the most that its pods use or have asked for.
	ofPods int64
}

// threshold returns an eviction threshold that a kubelet starts with, and how much to take to cross it.
// A kubelet that starts under pressure rejects pods and does not evict them. It also takes the threshold
// out of what is allocatable, and then refuses to start, or rejects its pods, if too little is left.
func (m memory) threshold() (threshold, take int64, err error) {
	threshold = min(m.available, m.allocatable-m.ofPods) - memoryHeadroom
	// The kernel must not run out before the kubelet acts.
	left, least := threshold-memoryHeadroom, max(memoryHeadroom, m.available/4)
	if left < least {
		return 0, 0, fmt.Errorf("pressure would leave the node %d MiB, and %d are needed; its pods and reservations claim the rest", max(left, 0)>>20, least>>20)
	}
	return threshold, m.available - left, nil
}

// MemoryThreshold returns a value for the eviction signal memory.available, in bytes, that is
// safe for the node as it stands, and the argument of node.MemoryPressure that then crosses it. It needs history.SpareMemory.
func (n *Node) MemoryThreshold(ctx context.Context) (threshold int64, takeMiB int) {
	ginkgo.GinkgoHelper()
	threshold, take, err := n.memory(ctx).threshold()
	Must(err)
	return threshold, int(take >> 20)
}

func (n *Node) memory(ctx context.Context) memory {
	ginkgo.GinkgoHelper()
	stats := n.memoryStats(ctx).Node
	m := memory{available: int64(*stats.Memory.AvailableBytes), allocatable: n.object.Status.Allocatable.Memory().Value(), ofPods: n.neighbours.requests.Memory().Value()}
	for _, c := range stats.SystemContainers {
		if c.Name == statsapi.SystemContainerPods {
			m.ofPods = max(m.ofPods, workingSet(c))
		}
	}
	return m
}

// AvailableMemory returns the bytes that the kubelet counts as available.
func (n *Node) AvailableMemory(ctx context.Context) uint64 {
	ginkgo.GinkgoHelper()
	return *n.memoryStats(ctx).Node.Memory.AvailableBytes
}

// AwaitMemoryUse waits until the kubelet knows that a container uses that much. With some runtimes its figures are seconds old.
func (n *Node) AwaitMemoryUse(ctx context.Context, pod, container string, mebibytes int64) {
	ginkgo.GinkgoHelper()
	n.awaitStats(ctx, onlyMemory, fmt.Sprintf("%d MiB in use by pod %s", mebibytes, pod), func(summary statsapi.Summary) bool {
		return containerUse(summary, statsapi.PodReference{Namespace: n.run.Namespace, Name: pod}, container) >= mebibytes<<20
	})
}

// AwaitPodMemoryUse is AwaitMemoryUse for the figure of a pod as a whole, which eviction goes by. It may be 15 s older than its containers'.
func (n *Node) AwaitPodMemoryUse(ctx context.Context, pod string, mebibytes int64) {
	ginkgo.GinkgoHelper()
	n.awaitStats(ctx, onlyMemory, fmt.Sprintf("%d MiB in use by all of pod %s", mebibytes, pod), func(summary statsapi.Summary) bool {
		return slices.ContainsFunc(summary.Pods, func(p statsapi.PodStats) bool {
			return p.PodRef.Namespace == n.run.Namespace && p.PodRef.Name == pod && workingSet(statsapi.ContainerStats{Memory: p.Memory}) >= mebibytes<<20
		})
	})
}

func containerUse(summary statsapi.Summary, pod statsapi.PodReference, container string) (bytes int64) {
	for _, p := range summary.Pods {
		for _, c := range p.Containers {
			if p.PodRef.Namespace == pod.Namespace && p.PodRef.Name == pod.Name && c.Name == container {
				bytes = workingSet(c)
			}
		}
	}
	return bytes
}

func workingSet(c statsapi.ContainerStats) int64 {
	if c.Memory == nil || c.Memory.WorkingSetBytes == nil {
		return 0
	}
	return int64(*c.Memory.WorkingSetBytes)
}

func (n *Node) memoryStats(ctx context.Context) statsapi.Summary {
	ginkgo.GinkgoHelper()
	return n.awaitStats(ctx, onlyMemory, "the node's memory", func(s statsapi.Summary) bool { return s.Node.Memory != nil && s.Node.Memory.AvailableBytes != nil })
}

// AwaitStats waits until the kubelet's whole summary, with disks and processes, shows something.
func (n *Node) AwaitStats(ctx context.Context, what string, shows func(statsapi.Summary) bool) statsapi.Summary {
	ginkgo.GinkgoHelper()
	return n.awaitStats(ctx, !onlyMemory, what, shows)
}

// onlyMemory asks for the part of a summary that is cheap to make.
const onlyMemory = true

func (n *Node) awaitStats(ctx context.Context, brief bool, what string, shows func(statsapi.Summary) bool) (summary statsapi.Summary) {
	ginkgo.GinkgoHelper()
	Must(poll(ctx, "the kubelet of "+n.Name+" reports "+what, func(ctx context.Context) error {
		page, err := n.run.Client.CoreV1().RESTClient().Get().AbsPath(n.proxy("/stats/summary")).Param("only_cpu_and_memory", strconv.FormatBool(brief)).DoRaw(ctx)
		if summary = (statsapi.Summary{}); err == nil {
			err = json.Unmarshal(page, &summary)
		}
		if err == nil && !shows(summary) {
			err = errors.New("its summary does not")
		}
		return err
	}))
	return summary
}

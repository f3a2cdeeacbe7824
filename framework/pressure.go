package framework

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/onsi/ginkgo/v2"
	v1 "k8s.io/api/core/v1"
	statsapi "k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
)

// diskHeadroom and pidHeadroom allow for what the node's use does by itself. A node that is a container shares its process IDs with all others.
const (
	diskHeadroom = 200 << 20
	pidHeadroom  = 3000
)

// PlanPressure returns an eviction threshold just beside the node's present use, and the fault that crosses it.
// Memory needs history.SpareMemory, disk AddScratchDisks, and process IDs UnlessSparePIDs.
func (n *Node) PlanPressure(ctx context.Context, kind v1.NodeConditionType) (node.KubeletSettings, node.Fault) {
	ginkgo.GinkgoHelper()
	switch kind {
	case v1.NodeDiskPressure:
		// The threshold comes out of what is allocatable, and must leave the pods their requests.
		return node.KubeletSettings{VolumeStatsAggPeriod: "2s", EvictionHard: below(diskSignal, n.available(ctx, diskSignal)-diskHeadroom)}, n.DiskPressure(2 * diskHeadroom >> 20)
	case v1.NodePIDPressure:
		return node.KubeletSettings{EvictionHard: below(pidSignal, n.available(ctx, pidSignal)-pidHeadroom)}, n.PIDPressure(2 * pidHeadroom)
	}
	threshold, takeMiB := n.MemoryThreshold(ctx)
	return node.KubeletSettings{EvictionHard: below(memorySignal, threshold)}, node.MemoryPressure(takeMiB)
}

// PlanImagePressure is PlanPressure for the runtime's disk. It needs AddScratchDisks.
func (n *Node) PlanImagePressure(ctx context.Context) (node.KubeletSettings, node.Fault) {
	ginkgo.GinkgoHelper()
	threshold := below(imagesSignal, n.available(ctx, imagesSignal)-diskHeadroom)
	return node.KubeletSettings{EvictionHard: threshold}, n.workloads.ImageDiskPressure(2 * diskHeadroom >> 20)
}

const memorySignal, diskSignal, imagesSignal, pidSignal = "memory.available", "nodefs.available", "imagefs.available", "pid.available"

func below(signal string, value int64) map[string]string {
	return map[string]string{signal: strconv.FormatInt(value, 10)}
}

// Crossed says which threshold of PlanPressure's or PlanImagePressure's the kubelet's own figures are below, or "".
func (n *Node) Crossed(ctx context.Context) string {
	ginkgo.GinkgoHelper()
	config, err := n.config(ctx)
	if err != nil {
		return ""
	}
	for _, signal := range []string{memorySignal, diskSignal, imagesSignal, pidSignal} {
		if threshold, err := strconv.ParseInt(config.EvictionHard[signal], 10, 64); err == nil {
			if left := n.available(ctx, signal); left < threshold {
				return fmt.Sprintf("%s is %d, below the threshold of %d", signal, left, threshold)
			}
		}
	}
	return ""
}

// UnderPressure runs meanwhile once the node reports a kind of pressure. The kubelet is restarted before, with a threshold, and again afterwards without.
func (n *Node) UnderPressure(ctx context.Context, kind v1.NodeConditionType, meanwhile func()) {
	ginkgo.GinkgoHelper()
	settings, crossing := n.PlanPressure(ctx, kind)
	toggle := func() {
		n.toggle(ctx, fault.KubeletSettings, settings, func() map[string]string { return map[string]string{"kubelet.digest": n.kubelet.Digest} })
	}
	toggle()
	n.During(ctx, crossing, func() {
		n.run.Need(ctx, until.Node(n.Name, "under "+string(kind), func(s history.Node) bool { return slices.Contains(s.Pressure, kind) }))
		meanwhile()
	})
	toggle()
	n.Flush(ctx)
	n.run.Need(ctx, until.Node(n.Name, "free of pressure", func(s history.Node) bool { return len(s.Pressure) == 0 }))
}

func (n *Node) available(ctx context.Context, signal string) int64 {
	switch signal {
	case memorySignal:
		return int64(n.AvailableMemory(ctx))
	case diskSignal:
		return int64(*n.AwaitStats(ctx, "the node's disk", func(s statsapi.Summary) bool { return s.Node.Fs != nil && s.Node.Fs.AvailableBytes != nil }).Node.Fs.AvailableBytes)
	case imagesSignal:
		return int64(*n.AwaitStats(ctx, "the runtime's disk", func(s statsapi.Summary) bool {
			return s.Node.Runtime != nil && s.Node.Runtime.ImageFs != nil && s.Node.Runtime.ImageFs.AvailableBytes != nil
		}).Node.Runtime.ImageFs.AvailableBytes)
	}
	limits := n.AwaitStats(ctx, "the node's processes", func(s statsapi.Summary) bool {
		return s.Node.Rlimit != nil && s.Node.Rlimit.MaxPID != nil && s.Node.Rlimit.NumOfRunningProcesses != nil
	}).Node.Rlimit
	return *limits.MaxPID - *limits.NumOfRunningProcesses
}

// UnlessSparePIDs is an UnlessNode for a spec that takes process IDs.
func UnlessSparePIDs(ctx context.Context, n *Node) string {
	if free := n.available(ctx, pidSignal); free < 6*pidHeadroom {
		return fmt.Sprintf("the node has only %d process IDs to spare", free)
	}
	return ""
}

package eviction

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	v1 "k8s.io/api/core/v1"
	statsapi "k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/podorder"
)

const (
	// diskHeadroom and pidHeadroom allow for what the node's use does by itself. A node that is a container shares its process IDs with all others.
	diskHeadroom = 200 << 20
	pidHeadroom  = 3000
)

var disk = pressure{
	fault: fault.DiskPressure.Name, order: podorder.DiskEviction,
	users: []user{{"important", 1000, 0, 6}, {"within-request", 0, 16, 6}, {"small", 0, 0, 2}, {"large", 0, 0, 4}},
	describe: func(u user) *workload.Pod {
		return workload.New(u.pod, workload.Fills(inVolume), u.requests(v1.ResourceEphemeralStorage)).EmptyDir("data", v1.StorageMediumDefault)
	},
	press: func(ctx context.Context, r *framework.Run, users []user) node.Fault {
		n := r.Node()
		fill(ctx, n, users)
		free := *n.AwaitStats(ctx, "the node's disk", func(s statsapi.Summary) bool { return s.Node.Fs != nil && s.Node.Fs.AvailableBytes != nil }).Node.Fs.AvailableBytes
		// The threshold comes out of what is allocatable, and must leave the pods their requests.
		n.Configure(ctx, node.KubeletSettings{VolumeStatsAggPeriod: "2s", EvictionHard: map[string]string{"nodefs.available": strconv.FormatUint(free-diskHeadroom, 10)}})
		awaitUse(ctx, r, users, func(u user, p statsapi.PodStats) bool {
			return p.EphemeralStorage != nil && p.EphemeralStorage.UsedBytes != nil && int64(*p.EphemeralStorage.UsedBytes) >= u.use<<20
		})
		return n.DiskPressure(2 * diskHeadroom >> 20)
	},
}

var pids = pressure{
	fault: fault.PIDPressure.Name, order: podorder.PIDEviction,
	users:    []user{{"important", 1000, 0, 0}, {"unimportant", -10, 0, 0}, {"ordinary", 0, 0, 0}},
	describe: func(u user) *workload.Pod { return workload.New(u.pod) },
	press: func(ctx context.Context, r *framework.Run, users []user) node.Fault {
		n := r.Node()
		n.Configure(ctx, node.KubeletSettings{EvictionHard: map[string]string{"pid.available": strconv.FormatInt(freePIDs(ctx, n)-pidHeadroom, 10)}})
		awaitUse(ctx, r, users, func(user, statsapi.PodStats) bool { return true })
		return n.PIDPressure(2 * pidHeadroom)
	},
}

func freePIDs(ctx context.Context, n *framework.Node) int64 {
	limits := n.AwaitStats(ctx, "the node's processes", func(s statsapi.Summary) bool {
		return s.Node.Rlimit != nil && s.Node.Rlimit.MaxPID != nil && s.Node.Rlimit.NumOfRunningProcesses != nil
	}).Node.Rlimit
	return *limits.MaxPID - *limits.NumOfRunningProcesses
}

func unlessSparePIDs(ctx context.Context, n *framework.Node) string {
	if free := freePIDs(ctx, n); free < 6*pidHeadroom {
		return fmt.Sprintf("the node has only %d process IDs to spare", free)
	}
	return ""
}

// awaitUse waits for each pod's figures, since one that has none is evicted first.
func awaitUse(ctx context.Context, r *framework.Run, users []user, shown func(user, statsapi.PodStats) bool) {
	r.Node().AwaitStats(ctx, "what the pods use", func(s statsapi.Summary) bool {
		return !slices.ContainsFunc(users, func(u user) bool {
			return !slices.ContainsFunc(s.Pods, func(p statsapi.PodStats) bool {
				return p.PodRef.Namespace == r.Namespace && p.PodRef.Name == u.pod && shown(u, p)
			})
		})
	})
}

package eviction

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	statsapi "k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/podorder"
)

const writer = "writer"

var disk = pressure{
	fault: fault.DiskPressure.Name, condition: v1.NodeDiskPressure, order: podorder.DiskEviction,
	users: []user{{pod: "important", priority: 1000, use: 6}, {pod: "within-request", request: 16, use: 6}, {pod: "little-over", request: 4, use: 5, inLayer: 8}, {pod: "far-over", use: 4, lingers: true}},
	describe: func(u user) *workload.Pod {
		pod := workload.New(u.pod, workload.Fills(inVolume), u.requests(v1.ResourceEphemeralStorage)).EmptyDir("data", v1.StorageMediumDefault)
		if u.inLayer > 0 {
			pod.Container(writer, workload.Fills("/fill"))
		}
		return pod
	},
	press: func(ctx context.Context, r *framework.Run, users []user) node.Fault {
		n := r.Node()
		fill(ctx, n, users)
		settings, crossing := n.PlanPressure(ctx, v1.NodeDiskPressure)
		n.Configure(ctx, settings)
		awaitUse(ctx, r, users, func(u user, p statsapi.PodStats) bool {
			return p.EphemeralStorage != nil && p.EphemeralStorage.UsedBytes != nil && int64(*p.EphemeralStorage.UsedBytes) >= (u.use+u.inLayer)<<20
		})
		return crossing
	},
}

var pids = pressure{
	fault: fault.PIDPressure.Name, condition: v1.NodePIDPressure, order: podorder.PIDEviction,
	users:    []user{{pod: "important", priority: 1000}, {pod: "unimportant", priority: -10}, {pod: "ordinary"}},
	describe: func(u user) *workload.Pod { return workload.New(u.pod) },
	press: func(ctx context.Context, r *framework.Run, users []user) node.Fault {
		n := r.Node()
		settings, crossing := n.PlanPressure(ctx, v1.NodePIDPressure)
		n.Configure(ctx, settings)
		awaitUse(ctx, r, users, func(user, statsapi.PodStats) bool { return true })
		return crossing
	},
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

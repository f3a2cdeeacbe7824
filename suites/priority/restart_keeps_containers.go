package priority

import (
	"context"
	"fmt"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/contest"
	"github.com/podproof/podproof/suites/internal/survival"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "priority.restart-keeps-containers",
	Claim: "A kubelet restart restarts no container of prioritised pods, with the gates on or off.",
	Reach: guarantee.KubeletConfig,
},
	restartPrioritised("stock", nil),
	restartPrioritised("gate-on", contest.GateOn),
	restartPrioritised("strict", contest.StrictOn))

func restartPrioritised(name string, gates map[string]bool) framework.Spec {
	priorities := []int32{10, 1000, -5, 500, 1}
	return framework.Spec{
		Name: name, Workers: 1, Gates: gates,
		Cause: func(ctx context.Context, r *framework.Run) {
			r.Start(ctx, prioritised(ctx, r, priorities)...)
			r.Node().Inject(ctx, node.KubeletRestart())
			r.Node().Settle(ctx)
		},
		Judge: func(j *judge.Judge, _ *history.History) {
			j.EachPod(podNames(priorities), survival.Expect)
		},
	}
}

func podNames(priorities []int32) []string {
	names := make([]string, len(priorities))
	for i := range names {
		names[i] = fmt.Sprintf("pod-%d", i)
	}
	return names
}

// prioritised describes a pod of each priority, named as by podNames.
func prioritised(ctx context.Context, r *framework.Run, priorities []int32) []*workload.Pod {
	var pods []*workload.Pod
	for i, name := range podNames(priorities) {
		pods = append(pods, workload.New(name).On(r.Node().Name).Class(r.PriorityClass(ctx, priorities[i])))
	}
	return pods
}

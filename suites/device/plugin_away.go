package device

import (
	"context"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
)

// These pods have an exited container beside the running one.
var withExited = []string{"with-init", "restarted", "restarted-too"}

var pluginAway = framework.Spec{
	Name: "plugin-away", Workers: 1, Takes: 25 * time.Second, Needs: history.Drivers,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		plugin, one := n.AddDevicePlugin(ctx), workload.Devices(1)
		r.Create(ctx, workload.New(withExited[0], one).Init("init", one).On(n.Name))
		for _, pod := range withExited[1:] {
			r.Create(ctx, workload.New(pod, one, workload.Runs(1, workload.Waits)).On(n.Name))
		}
		r.Need(ctx, ran(2, withExited[1:]...), until.Ready(withExited...))
		n.During(ctx, node.KubeletRestart(), func() { plugin.Stop(ctx) })
		n.Settle(ctx)
		awaitWithdrawal(ctx, r)
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.Case(withdrawn, expectWithdrawal)
		j.EachPod(withExited, func(c *judge.Case, pod *history.Pod) {
			c.Fault()
			c.Obeys(pod, lifecycle.ContainersKept, lifecycle.NoUnexplained)
		})
	},
}

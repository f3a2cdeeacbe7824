package device

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/witness/protocol"
	"github.com/podproof/podproof/suites/internal/gates"
)

// claimHealth is the spec of device.claims for the health that a DRA driver reports.
var claimHealth = framework.Spec{
	Name: "health", Workers: 1, Takes: 15 * time.Second, Needs: history.Drivers,
	Unless: gates.UnlessOn(healthGate), UnlessNode: framework.UnlessKubelet(gates.UnlessOn(healthGate)),
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		driver := n.AddDRADriver(ctx, protocol.Monitored)
		r.Need(ctx, until.Ready(r.CreateWithClaims(ctx, workload.New("holder").ResourceClaim(protocol.Monitored).On(n.Name))...))
		await := func(mark string, want v1.ResourceHealthStatus) bool {
			defer r.Mark(ctx, mark)
			return r.Await(ctx, until.Pods("showing its device as "+string(want), func(s history.State) bool { return shownHealth(s) == want }, "holder"))
		}
		if driver.SetUnhealthy(ctx, protocol.Monitored); !await("reported", v1.ResourceHealthStatusUnhealthy) {
			return
		}
		// A kubelet that sees the driver go forgets its reports.
		n.During(ctx, node.KubeletKill(), func() { driver.Stop(ctx) })
		n.Settle(ctx)
		r.Mark(ctx, "remembered")
		driver.SetUnhealthy(ctx)
		driver.Start(ctx)
		await("recovered", v1.ResourceHealthStatusHealthy)
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		expect := func(mark string, want v1.ResourceHealthStatus) {
			j.Case(mark, func(c *judge.Case) {
				s := c.StateAt(c.Pod("holder"), c.Mark(mark).At)
				c.Expect(shownHealth(s) == want, "health-not-shown", s, "The driver last reported the device of pod %q as %s, and its status says %q.", s.Name, want, shownHealth(s))
			})
		}
		expect("reported", v1.ResourceHealthStatusUnhealthy)
		expect("remembered", v1.ResourceHealthStatusUnhealthy)
		expect("recovered", v1.ResourceHealthStatusHealthy)
	},
}

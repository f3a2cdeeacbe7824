package daemonset

import (
	"context"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:           "daemonset.port-conflict",
	Claim:        "A daemon pod whose host port a live pod holds stays unscheduled, and an event says so.",
	ControlPlane: true,
}, framework.Spec{
	Name: "live-blocker", Workers: 1,
	Cause: func(ctx context.Context, r *framework.Run) {
		r.Start(ctx, blocker(r.Node()))
		createDaemons(ctx, r, hostPort)
		createDaemon(ctx, r, workload.New("other-protocol", workload.HostPortOn("", port, v1.ProtocolUDP)))
		r.Await(ctx, allAnswered(hostPort.name), allRunning("other-protocol"))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.Case(hostPort.name, func(c *judge.Case) { ask(c, h, hostPort.name, h.Last).expect(c, h, false) })
		j.Case("other-protocol", func(c *judge.Case) { ask(c, h, "other-protocol", h.Last).expect(c, h, true) })
	},
})

package daemonset

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:           "daemonset.port-conflict",
	Claim:        "A daemon pod whose host port a live pod holds stays unscheduled, and an event or its condition says so. Another protocol or host IP is no conflict, but 0.0.0.0 overlaps every IP.",
	ControlPlane: true,
}, framework.Spec{
	Name: "live-blocker", Workers: 1,
	Cause: func(ctx context.Context, r *framework.Run) {
		const onOneAddress = port + 1
		r.Start(ctx, blocker(r.Node(), workload.HostPortOn("127.0.0.1", onOneAddress, v1.ProtocolTCP)))
		createDaemons(ctx, r, hostPort)
		createDaemon(ctx, r, workload.New("under-wildcard", workload.HostPortOn("127.0.0.2", port, v1.ProtocolTCP)))
		createDaemon(ctx, r, workload.New("other-protocol", workload.HostPortOn("", port, v1.ProtocolUDP)))
		createDaemon(ctx, r, workload.New("other-address", workload.HostPortOn("127.0.0.2", onOneAddress, v1.ProtocolTCP)))
		r.Await(ctx, allAnswered(samePort...), allRunning(otherPort...))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		for _, daemon := range slices.Concat(samePort, otherPort) {
			j.Case(daemon, func(c *judge.Case) { ask(c, h, daemon, h.Last).expect(c, h, slices.Contains(otherPort, daemon)) })
		}
	},
})

var samePort, otherPort = []string{hostPort.name, "under-wildcard"}, []string{"other-protocol", "other-address"}

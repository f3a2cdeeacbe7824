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
	ID:           "daemonset.insufficient-resources",
	Claim:        "A daemon pod whose CPU or memory does not fit stays unscheduled, and an event or its condition says which. Init containers and sidecars count.",
	ControlPlane: true,
}, framework.Spec{
	Name: "live-blocker", Workers: 1,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		r.Start(ctx, blocker(n))
		createDaemons(ctx, r, cpu, memory)
		// The blocker leaves 40%: one quarter fits, and two at once do not.
		quarter := workload.Requests(n.Share(25, v1.ResourceCPU))
		createDaemon(ctx, r, workload.New("init-container").Init("init", cpu.of(n)))
		createDaemon(ctx, r, workload.New("sidecar", quarter).Sidecar("sidecar", quarter))
		r.Await(ctx, allAnswered(blockedDaemons...))
		r.Mark(ctx, "answered")
		createDaemon(ctx, r, workload.New("init-then-main", quarter).Init("init", quarter))
		r.Await(ctx, allRunning("init-then-main"))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		for _, daemon := range blockedDaemons {
			j.Case(daemon, func(c *judge.Case) { ask(c, h, daemon, c.Mark("answered").At).expect(c, h, false) })
		}
		j.Case("init-then-main", func(c *judge.Case) { ask(c, h, "init-then-main", h.Last).expect(c, h, true) })
	},
})

var blockedDaemons = []string{cpu.name, memory.name, "init-container", "sidecar"}

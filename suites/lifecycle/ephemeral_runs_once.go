package lifecycle

import (
	"context"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "lifecycle.ephemeral-runs-once",
	Claim: "An ephemeral container is never started twice, whether it exits by itself or a power cut kills it.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 30 * time.Second, Hazards: faults.CutsPower, Needs: history.Debugging,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		pods := r.Start(ctx, workload.New("exited").On(n.Name), workload.New("running").On(n.Name))
		r.AddEphemeral(ctx, "exited", debugger, workload.Runs(1, workload.Waits))
		r.AddEphemeral(ctx, "running", debugger)
		r.Need(ctx, until.Did("exited", debugger, history.Exit, 1, history.Moment{}), until.Did("running", debugger, history.Start, 1, history.Moment{}))
		for _, fault := range faults.Restarts() {
			n.Inject(ctx, fault)
		}
		n.Settle(ctx)
		n.Inject(ctx, node.PowerCut())
		r.Await(ctx, until.Running(pods[0], workload.Main, 1), until.Running(pods[1], workload.Main, 1))
		n.Settle(ctx)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{"exited", "running"}, func(c *judge.Case, pod *history.Pod) {
			c.Given(pod.Journal.Before(c.Fault().Begin).Starts(debugger) > 0, "the ephemeral container of pod %q had not run before the faults", pod.Name)
			if cut := faults.Proven(c, h, node.PowerCut().Name); c.Obeys(pod, lifecycle.RestartPolicy) {
				c.Given(pod.Journal.After(cut.Begin).Starts(workload.Main) > 0, "pod %q had not started again after the power cut", pod.Name)
			}
		})
	},
})

const debugger = "debugger"

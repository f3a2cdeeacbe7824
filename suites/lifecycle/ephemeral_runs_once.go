package lifecycle

import (
	"context"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/witness/protocol"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "lifecycle.ephemeral-runs-once",
	Claim: "An ephemeral container is never started twice, whether it exits by itself or a power cut kills it. " +
		"It sees the processes of its target, and its pod's status shows how it stands.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 30 * time.Second, Hazards: faults.CutsPower, Needs: history.Debugging,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		pods := r.Start(ctx, workload.New("exited").On(n.Name), workload.New("running").On(n.Name))
		r.AddEphemeral(ctx, "exited", debugger, workload.Runs(1, workload.Waits))
		r.AddEphemeralFor(ctx, "running", workload.Main, debugger)
		r.Need(ctx, until.Did("exited", debugger, history.Exit, 1, history.Moment{}), until.Did("running", debugger, history.Start, 1, history.Moment{}))
		for _, fault := range faults.Restarts() {
			n.Inject(ctx, fault)
		}
		n.Flush(ctx)
		r.Await(ctx, until.Pods("showing its ephemeral container", showsDebugger, pods...))
		n.Resync(ctx)
		r.Note(ctx, debugger, map[string]string{"first": framework.Fact(r.Exec(ctx, "running", debugger, "sh", "-c", nameOfFirstProcess))})
		n.Inject(ctx, node.PowerCut())
		r.Await(ctx, until.Running(pods[0], workload.Main, 1), until.Running(pods[1], workload.Main, 1))
		n.Settle(ctx)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{"exited", "running"}, func(c *judge.Case, pod *history.Pod) {
			c.Given(pod.Journal.Before(c.Fault().Begin).Starts(debugger) > 0, "the ephemeral container of pod %q had not run before the faults", pod.Name)
			s := c.StateAt(pod, c.Mark(debugger).At)
			c.Expect(showsDebugger(s), "status-differs", s, "The ephemeral container of pod %q is %s, and the status does not say so.", pod.Name, pod.Name)
			if cut := faults.Proven(c, h, node.PowerCut().Name); c.Obeys(pod, lifecycle.RestartPolicy) {
				c.Given(pod.Journal.After(cut.Begin).Starts(workload.Main) > 0, "pod %q had not started again after the power cut", pod.Name)
			}
		})
		j.Case("target", func(c *judge.Case) {
			found := c.Mark(debugger)
			name := strings.TrimSpace(found.Facts["first"])
			c.Expect(name == workload.Main, "target-ignored", c.StateAt(c.Pod("running"), found.At), "The first process that the ephemeral container sees is that of %q; expected %q.", name, workload.Main)
		})
	},
})

const debugger = "debugger"

const nameOfFirstProcess = `tr '\0' '\n' </proc/1/environ | sed -n 's/^` + protocol.ContainerEnv + `=//p'`

// showsDebugger takes a pod that is named after the state of its ephemeral container.
func showsDebugger(s history.State) bool {
	return slices.ContainsFunc(s.Status.EphemeralContainerStatuses, func(k v1.ContainerStatus) bool {
		return s.Name == "running" && k.State.Running != nil || s.Name == "exited" && k.State.Terminated != nil && k.State.Terminated.ExitCode == 1
	})
}

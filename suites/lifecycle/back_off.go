package lifecycle

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/gates"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "lifecycle.back-off",
	Claim: "After an immediate first restart, the delay of a container of any kind that keeps exiting doubles, up to the node's cap. A kubelet restart resets it.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "crash-loop", Workers: 1, Takes: 60 * time.Second, Waits: 40 * time.Second,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		crashes := workload.Runs(1, 1, 1, 1, 1, workload.Waits)
		r.Create(ctx, workload.New("main", workload.Runs(1, 0, 2, 0, 1, workload.Waits)).On(n.Name),
			workload.New("init").Init(crashing, crashes).On(n.Name), workload.New(sidecar).Sidecar(crashing, crashes).On(n.Name))
		r.AwaitFor(ctx, 30*time.Second, crashed("main", workload.Main), crashed("init", crashing), crashed(sidecar, crashing))
		n.Inject(ctx, node.KubeletRestart())
		r.AwaitFor(ctx, 10*time.Second, until.Running("main", workload.Main, runsBefore+1), until.Running("init", crashing, runsBefore+1), until.Running(sidecar, crashing, runsBefore+1))
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"main", "init", sidecar}, func(c *judge.Case, pod *history.Pod) {
			restart, starts := c.Fault(), pod.Journal.Did(history.Start)
			if pod.Name == sidecar {
				starts = starts.Of(crashing)
			}
			if c.Obeys(pod, lifecycle.BackOff, lifecycle.RestartPolicy) {
				c.Given(len(starts.Before(restart.Begin)) >= runsBefore && len(starts) == runsBefore+2, "pod %q did not crash both before the restart and after", pod.Name)
			}
		})
	},
}, framework.Spec{
	Name: "capped", Workers: 1, Takes: 25 * time.Second, Waits: 2 * backOffCap,
	Hazards: []guarantee.Hazard{guarantee.KubeletSettings}, Unless: gates.UnlessOn("KubeletCrashLoopBackOffMax"),
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		n.Configure(ctx, node.KubeletSettings{CrashLoopBackOff: node.BackOff{MaxContainerRestartPeriod: metav1.Duration{Duration: backOffCap}}})
		r.Create(ctx, workload.New("capped", workload.Runs(1, 1, 1, 1, workload.Waits)).On(n.Name))
		r.AwaitFor(ctx, 3*backOffCap, until.Running("capped", workload.Main, runsBefore))
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"capped"}, func(c *judge.Case, pod *history.Pod) {
			c.Given(c.Kubelet(c.Final(pod)).MaxBackOffSeconds == backOffCap.Seconds(), "the kubelet did not have the cap")
			if c.Obeys(pod, lifecycle.BackOff, lifecycle.RestartPolicy) {
				c.Given(pod.Journal.Starts(workload.Main) == runsBefore+1, "the container had not got over its crashes by the end")
			}
		})
	},
})

const (
	crashing   = "crashing"
	backOffCap = 6 * time.Second
	// runsBefore have delays of 0, 10 and 20 s between them.
	runsBefore = 4
)

func crashed(pod, container string) until.Condition {
	return until.Pods("crashed for the last time", func(s history.State) bool {
		status := s.Container(container)
		return status.RestartCount >= runsBefore-1 && status.State.Running == nil
	}, pod)
}

package runonce

import (
	"context"
	"fmt"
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
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/reference/restartpolicy"
)

var policies = []v1.RestartPolicy{v1.RestartPolicyAlways, v1.RestartPolicyOnFailure, v1.RestartPolicyNever}

// cell is a restart policy and how the container's first run goes. Any later
// run keeps running.
type cell struct {
	policy   v1.RestartPolicy
	exitCode int
}

func cells() []cell {
	var all []cell
	for _, policy := range policies {
		for _, code := range []int{0, 1, workload.Waits} {
			all = append(all, cell{policy, code})
		}
	}
	return all
}

func (k cell) pod() string {
	if k.exitCode == workload.Waits {
		return strings.ToLower(string(k.policy)) + "-running"
	}
	return fmt.Sprintf("%s-exit-%d", strings.ToLower(string(k.policy)), k.exitCode)
}

func (k cell) expect(d restartpolicy.Disruption) restartpolicy.Expectation {
	return restartpolicy.Expect(k.policy, restartpolicy.State{Running: k.exitCode == workload.Waits, ExitCode: int32(max(k.exitCode, 0))}, d)
}

// reached holds when every pod has got at least as far as the reference expects.
func reached(d restartpolicy.Disruption) []until.Condition {
	var conditions []until.Condition
	for _, k := range cells() {
		restarts := k.expect(d).Runs - 1
		if k.expect(d).Phase != v1.PodRunning {
			restarts++ // It should end; one run too many also ends the wait.
		}
		conditions = append(conditions, until.Any(until.Terminal(k.pod()), until.Running(k.pod(), workload.Main, restarts)))
	}
	return conditions
}

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "runonce.policy-matrix",
	Claim: "Through a kubelet restart or a power cut, a container runs as often as its restart policy and its exit code say, and no more.",
	Reach: guarantee.WholeNode,
}, matrix(node.KubeletRestart(), restartpolicy.KubeletRestart), matrix(node.PowerCut(), restartpolicy.PowerCut, guarantee.PowerCut))

func matrix(fault node.Fault, d restartpolicy.Disruption, hazards ...guarantee.Hazard) framework.Spec {
	return framework.Spec{
		Name: fault.Name, Workers: 1, Takes: 25 * time.Second, Hazards: hazards,
		Cause: func(ctx context.Context, r *framework.Run) {
			n := r.Node()
			for _, k := range cells() {
				r.Create(ctx, workload.New(k.pod(), workload.Runs(k.exitCode, workload.Waits)).Restart(k.policy).On(n.Name))
			}
			// A kubelet restart changes nothing, so its outcome is also the state before any fault.
			r.Await(ctx, reached(restartpolicy.KubeletRestart)...)
			n.Inject(ctx, fault)
			r.Await(ctx, reached(d)...)
			n.Settle(ctx)
		},
		Judge: func(j *judge.Judge, _ *history.History) {
			for _, k := range cells() {
				j.EachPod([]string{k.pod()}, func(c *judge.Case, pod *history.Pod) { judgeCell(c, pod, k.expect(d)) })
			}
		},
	}
}

func judgeCell(c *judge.Case, pod *history.Pod, want restartpolicy.Expectation) {
	c.Given(pod.Journal.Before(c.Fault().Begin).Starts(workload.Main) > 0, "pod %q had not started before the fault", pod.Name)
	if c.Obeys(pod, lifecycle.RestartPolicy, lifecycle.RestartCount, lifecycle.StatusIsTrue, lifecycle.Phase, lifecycle.EndPhase, lifecycle.TerminalIsFinal, lifecycle.NoUnexplained) {
		final, runs := c.Final(pod), pod.Journal.Starts(workload.Main)
		c.Given(runs == want.Runs && final.Status.Phase == want.Phase, "pod %q had run %d times by the end, and was %s", pod.Name, runs, final.Status.Phase)
	}
}

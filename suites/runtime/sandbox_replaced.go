package runtime

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/faults"
	"github.com/podproof/podproof/suites/internal/stopping"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "runtime.sandbox-replaced",
	Claim: "When a pod's sandbox dies, also while the kubelet is down, its containers are stopped gracefully. Only then does the pod initialize again, " +
		"and its containers start again as its restart policy says. A Never pod ends instead.",
	Reach: guarantee.WholeNode, Since: 2,
}, killSandboxes("kubelet-running", false), killSandboxes("kubelet-kill", true))

// The pods are named after their restart policies.
const always, onFailure, never = "always", "on-failure", "never"

const initContainer = "init"

func killSandboxes(name string, kubeletDown bool) framework.Spec {
	return framework.Spec{
		Name: name, Workers: 1, Takes: 15 * time.Second, Needs: history.PauseProcesses,
		Cause: func(ctx context.Context, r *framework.Run) {
			n, hook := r.Node(), workload.Hook(history.PreStop, 0, workload.Pass)
			pods := r.Create(ctx,
				workload.New(always, hook).Init(initContainer).Sidecar("sidecar").On(n.Name),
				workload.New(onFailure, hook).Container("done", workload.Runs(0)).Restart(v1.RestartPolicyOnFailure).On(n.Name),
				workload.New(never, hook).Once().On(n.Name))
			r.Need(ctx, until.Ready(always, never), until.Running(onFailure, workload.Main, 0),
				until.Pods("partly done", func(s history.State) bool { return s.Container("done").State.Terminated != nil }, onFailure))
			if kubeletDown {
				n.During(ctx, node.KubeletKill(), func() { n.KillSandboxes(ctx, pods...) })
			} else {
				n.KillSandboxes(ctx, pods...)
			}
			r.Await(ctx, until.Running(always, workload.Main, 1), until.Ready(always), until.Running(onFailure, workload.Main, 1), until.Terminal(never))
			n.Settle(ctx)
		},
		Judge: judgeSandboxes,
	}
}

// judgeSandboxes has expectations of its own, since most rules of the model are not judged through this fault.
func judgeSandboxes(j *judge.Judge, h *history.History) {
	// restarts has, for each pod, the containers that start again.
	restarts := map[string][]string{always: {initContainer, "sidecar", workload.Main}, onFailure: {workload.Main}}
	j.EachPod([]string{always, onFailure, never}, func(c *judge.Case, pod *history.Pod) {
		killed := faults.Proven(c, h, fault.SandboxKill.Name).Begin
		stopping.ExpectHookFirst(c, pod)
		expectStarts(c, pod, pod.Journal.After(killed), restarts[pod.Name])
		final := c.Final(pod)
		if pod.Name == never {
			c.Expect(final.Status.Phase == v1.PodFailed, "not-failed", final, "Pod %q may not restart, has lost its sandbox, and is %s.", pod.Name, final.Outcome())
			return
		}
		main := final.Container(workload.Main)
		c.Expect(main.Ready && main.RestartCount == 1, "not-recovered", final,
			"Container %q of pod %q has lost one sandbox, and has ready=%t and the restart count %d.", workload.Main, pod.Name, main.Ready, main.RestartCount)
	})
}

// expectStarts expects a journal to have one start of each container and of no other. Each must follow the exits of the old runs, and of the new init container.
func expectStarts(c *judge.Case, pod *history.Pod, since history.Journal, containers []string) {
	var started []string
	for _, start := range since.Did(history.Start) {
		if before := pod.Journal.Before(start.At); len(started) == 0 {
			c.Expect(len(before.Did(history.Exit)) == len(before.Did(history.Start)), "runs-overlap", start, "Pod %q started a container, and one of its dead sandbox had not exited.", pod.Name)
		}
		if started = append(started, start.Container); start.Container != initContainer && slices.Contains(containers, initContainer) {
			c.Expect(len(since.Before(start.At).Of(initContainer).Did(history.Exit)) > 0, "not-initialized", start, "Container %q of pod %q started before the pod had initialized again.", start.Container, pod.Name)
		}
	}
	c.Expect(slices.Equal(slices.Sorted(slices.Values(started)), slices.Sorted(slices.Values(containers))), "wrong-starts", c.Final(pod),
		"After its sandbox died, pod %q started the containers %v; expected %v.", pod.Name, started, containers)
}

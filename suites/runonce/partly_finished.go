package runonce

import (
	"context"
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
	"github.com/podproof/podproof/suites/internal/faults"
	"github.com/podproof/podproof/suites/internal/gates"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "runonce.partly-finished",
	Claim: "In a pod that runs to completion, a container that has succeeded does not run again, even after a power cut, and does not end the others. " +
		"Nor does one whose record the runtime has lost. " +
		"A sidecar that crashes is restarted, and so is a container that exits 0 when its liveness probe stops it.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "power-cut", Workers: 1, Takes: 25 * time.Second, Hazards: faults.CutsPower, Cause: finishInPart,
	Judge: func(j *judge.Judge, h *history.History) {
		judgePartly := func(c *judge.Case, pod *history.Pod) {
			faults.Proven(c, h, node.PowerCut().Name)
			c.Given(len(pod.Journal.Before(c.Fault().Begin).Of(done).Did(history.Exit)) > 0, "container %q of pod %q had not finished before the fault", done, pod.Name)
			if c.Obeys(pod, lifecycle.RestartPolicy, lifecycle.Phase, lifecycle.EndPhase, lifecycle.NoUnexplained) {
				c.Given(afterCut[pod.Name].Met(h), "pod %q had not got over the power cut by the end", pod.Name)
			}
		}
		j.EachPod([]string{retried, notRetried}, judgePartly)
		j.Case(ownPolicy, func(c *judge.Case) {
			if why := gates.LacksOwnPolicies(h); why != "" {
				c.NotApplicable(why)
			}
			judgePartly(c, c.Pod(ownPolicy))
		})
		j.EachPod([]string{hung}, func(c *judge.Case, pod *history.Pod) {
			s, starts := c.StateAt(pod, c.Fault().Begin), pod.Journal.Before(c.Fault().Begin).Starts(workload.Main)
			c.Given(len(pod.Journal.Before(c.Fault().Begin).Did(history.Exit)) > 0, "pod %q had not been stopped before the fault", pod.Name)
			c.Expect(starts > 1, "not-restarted", s, "The liveness probe of pod %q stopped its container, and the pod is %s; expected a restart.", pod.Name, s.Status.Phase)
		})
		j.EachPod([]string{forgotten}, func(c *judge.Case, pod *history.Pod) {
			faults.Proven(c, h, node.KubeletKill().Name)
			final, starts := c.Final(pod), pod.Journal.Starts(workload.Main)
			c.Expect(starts == 1 && final.Terminal(), "ran-again", final, "Pod %q has run %d times, and is %s; expected it to have run once, and ended.", pod.Name, starts, final.Status.Phase)
		})
	},
})

// The pods, and the containers that they have beside the main one.
const (
	retried, notRetried, hung, forgotten = "on-failure", "never", "hung", "forgotten"
	ownPolicy                            = "own-on-failure"
	done, sidecar                        = "done", "sidecar"
)

var afterCut = map[string]until.Condition{
	retried: until.Running(retried, workload.Main, 1), ownPolicy: until.Running(ownPolicy, workload.Main, 1), notRetried: until.Terminal(notRetried),
}

func finishInPart(ctx context.Context, r *framework.Run) {
	n := r.Node()
	pods := []*workload.Pod{
		workload.New(retried).Container(done, workload.Runs(0)).Restart(v1.RestartPolicyOnFailure).On(n.Name),
		workload.New(notRetried).Container(done, workload.Runs(0)).Sidecar(sidecar).Once().On(n.Name),
	}
	r.View(func(h *history.History) {
		if gates.LacksOwnPolicies(h) == "" {
			pods = append(pods, workload.New(ownPolicy).Container(done, workload.Runs(0), workload.OwnPolicy(v1.ContainerRestartPolicyOnFailure)).On(n.Name))
		}
	})
	partly := r.Create(ctx, pods...)
	r.Start(ctx, workload.New(forgotten).Once().On(n.Name),
		workload.New(hung, workload.Probe(history.LivenessProbe, workload.Pass), workload.Lingers()).Restart(v1.RestartPolicyOnFailure).Grace(120).On(n.Name))
	n.SetProbes(ctx, hung, workload.Main, workload.Fail, history.LivenessProbe)
	r.Need(ctx, until.Pods("partly finished", func(s history.State) bool {
		return s.Container(done).State.Terminated != nil && s.Container(workload.Main).State.Running != nil
	}, partly...), until.Journaled(partly...))
	n.Exit(ctx, notRetried, sidecar, 1)
	r.Need(ctx, until.Did(hung, workload.Main, history.Term, 1, history.Moment{}))
	n.SetProbes(ctx, hung, workload.Main, workload.Pass, history.LivenessProbe)
	n.Exit(ctx, hung, workload.Main, 0)
	r.Await(ctx, until.Running(notRetried, sidecar, 1), until.Any(until.Running(hung, workload.Main, 1), until.Terminal(hung)))
	n.During(ctx, node.KubeletKill(), func() {
		n.Exit(ctx, forgotten, workload.Main, 0)
		n.RemoveContainer(ctx, forgotten, workload.Main)
	})
	r.Await(ctx, until.Any(until.Terminal(forgotten), until.Did(forgotten, workload.Main, history.Start, 2, history.Moment{})))
	n.Inject(ctx, node.PowerCut())
	for _, pod := range partly {
		r.Await(ctx, afterCut[pod])
	}
	n.Settle(ctx)
}

package lifecycle

import (
	"context"
	"maps"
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
	"github.com/podproof/podproof/suites/internal/gates"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "lifecycle.init-failures",
	Claim: "After a kubelet restart, a sidecar that fails a probe is restarted alone, an init container that fails is run again or fails its pod, by its own policy if it has one, " +
		"and a pod that is deleted as it initializes starts nothing more.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "kubelet-restart", Workers: 1, Takes: 30 * time.Second,
	Cause: failWhileInitializing,
	Judge: func(j *judge.Judge, h *history.History) {
		judgePod := func(c *judge.Case, pod *history.Pod) {
			c.Fault()
			c.ExpectNone(pod.Journal.Of(next), "started-after-deletion", "Pod %q went on initializing after it was deleted", pod.Name)
			if c.Obeys(pod, lifecycle.RestartPolicy, append([]lifecycle.RuleID{lifecycle.InitOrder, lifecycle.EndPhase, lifecycle.Conditions}, probeRules...)...) {
				c.Given(initOutcomes[pod.Name](c.Final(pod)), "pod %q had not got over its failure by the end", pod.Name)
			}
		}
		j.EachPod([]string{unhealthySidecar, unstartedSidecar, initRetried, initFailed, initDeleted}, judgePod)
		j.Case(initOwnPolicy, func(c *judge.Case) {
			if why := gates.LacksOwnPolicies(h); why != "" {
				c.NotApplicable(why)
			}
			judgePod(c, c.Pod(initOwnPolicy))
		})
	},
})

const (
	unhealthySidecar, unstartedSidecar   = "unhealthy-sidecar", "unstarted-sidecar"
	initRetried, initFailed, initDeleted = "init-retried", "init-failed", "init-deleted"
	initOwnPolicy                        = "init-own-policy"
	sidecar, initial, next               = "sidecar", "init", "next"
)

func readyAfterRestartOf(container string) func(history.State) bool {
	return func(s history.State) bool { return s.Ready() && s.Container(container).RestartCount > 0 }
}

var initOutcomes = map[string]func(history.State) bool{
	unhealthySidecar: readyAfterRestartOf(sidecar), unstartedSidecar: readyAfterRestartOf(sidecar), initRetried: readyAfterRestartOf(initial),
	initOwnPolicy: readyAfterRestartOf(initial), initFailed: history.State.Terminal, initDeleted: func(s history.State) bool { return s.Deleted },
}

func failWhileInitializing(ctx context.Context, r *framework.Run) {
	n, waits := r.Node(), workload.Runs(workload.Waits)
	r.Start(ctx, workload.New(unhealthySidecar).Sidecar(sidecar, workload.Probe(history.LivenessProbe, workload.Pass)).On(n.Name))
	halfway := r.Create(ctx,
		workload.New(initRetried).Init(initial, workload.Runs(workload.Waits, 0)).Restart(v1.RestartPolicyOnFailure).On(n.Name),
		workload.New(initFailed).Sidecar(sidecar).Init(initial, waits).Once().On(n.Name),
		workload.New(initDeleted).Init(initial, waits, workload.Lingers()).Init(next).Grace(120).On(n.Name))
	for _, pod := range halfway {
		r.Need(ctx, until.Running(pod, initial, 0))
	}
	n.Inject(ctx, node.KubeletRestart())
	outcomes := maps.Clone(initOutcomes)
	r.View(func(h *history.History) {
		if gates.LacksOwnPolicies(h) != "" {
			delete(outcomes, initOwnPolicy)
		}
	})
	if outcomes[initOwnPolicy] != nil {
		r.Create(ctx, workload.New(initOwnPolicy).Init(initial, workload.Runs(1, 0), workload.OwnPolicy(v1.ContainerRestartPolicyOnFailure)).Once().On(n.Name))
	}
	r.Create(ctx, workload.New(unstartedSidecar).Sidecar(sidecar, workload.Probe(history.StartupProbe, workload.Fail), thresholds(2)).On(n.Name))
	n.SetProbes(ctx, unhealthySidecar, sidecar, workload.Fail, history.LivenessProbe)
	n.Exit(ctx, initRetried, initial, 1)
	n.Exit(ctx, initFailed, initial, 1)
	r.Delete(ctx, initDeleted)
	for _, pod := range []string{unhealthySidecar, unstartedSidecar} {
		r.Await(ctx, until.Did(pod, sidecar, history.Term, 1, history.Moment{}))
		n.SetProbes(ctx, pod, sidecar, workload.Pass, history.StartupProbe, history.LivenessProbe)
	}
	if r.Await(ctx, until.Did(initDeleted, initial, history.Term, 1, history.Moment{})) && n.Alive(ctx, initDeleted, initial) {
		n.Exit(ctx, initDeleted, initial, 0)
	}
	var over []until.Condition
	for pod, outcome := range outcomes {
		over = append(over, until.Pods("over its failure", outcome, pod))
	}
	r.Await(ctx, over...)
}

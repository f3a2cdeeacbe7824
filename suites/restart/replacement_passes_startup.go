package restart

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "restart.replacement-passes-startup",
	Claim: "A replaced container does not count as started, and gets no liveness probe, until its own startup probe passes.",
	Reach: guarantee.WholeNode,
},
	replacement("same-kubelet", func(context.Context, *framework.Node) {}),
	replacement("kubelet-restart", func(ctx context.Context, n *framework.Node) {
		n.Inject(ctx, node.KubeletRestart())
		n.Settle(ctx)
	}),
	firstContainer)

// firstContainer holds a container that replaces none to the same rule. A known
// bug breaks it for replacements, and would hide a fault that breaks it for all.
var firstContainer = framework.Spec{
	Name: "first-container", Workers: 1,
	Cause: func(ctx context.Context, r *framework.Run) {
		r.Create(ctx, workload.New("first", workload.Probe(history.StartupProbe, workload.Fail), workload.Probe(history.LivenessProbe, workload.Pass)).On(r.Node().Name))
		r.Need(ctx, until.Running("first", workload.Main, 0))
		r.Await(ctx, probed("first", 1))
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"first"}, func(c *judge.Case, pod *history.Pod) { expectOnlyStartupProbes(c, pod, 1) })
	},
}

func replacement(name string, beforeFailing func(context.Context, *framework.Node)) framework.Spec {
	const pod = "replacement"
	return framework.Spec{
		Name: name, Workers: 1, Takes: 15 * time.Second,
		Cause: func(ctx context.Context, r *framework.Run) {
			n := r.Node()
			r.Start(ctx, workload.New(pod, workload.Probe(history.StartupProbe, workload.Pass), workload.Probe(history.LivenessProbe, workload.Pass)).On(n.Name))
			beforeFailing(ctx, n)
			r.Need(ctx, until.Did(pod, workload.Main, history.LivenessProbe, 1, r.Mark(ctx, "healthy")))

			n.SetProbes(ctx, pod, workload.Main, workload.Fail, history.StartupProbe, history.LivenessProbe)
			r.Await(ctx, probed(pod, 2))
		},
		Judge: func(j *judge.Judge, _ *history.History) {
			j.EachPod([]string{pod}, func(c *judge.Case, pod *history.Pod) { expectOnlyStartupProbes(c, pod, 2) })
		},
	}
}

func fromRun(pod *history.Pod, run int) history.Journal {
	return pod.Journal.Where(func(e history.Entry) bool { return e.Run >= run })
}

func probed(pod string, run int) until.Condition {
	return until.That(fmt.Sprintf("%s: run %d has had three startup probes, or a liveness probe", pod, run), func(h *history.History) bool {
		journal := fromRun(h.Pod(pod), run)
		return len(journal.Did(history.StartupProbe)) >= 3 || len(journal.Did(history.LivenessProbe)) > 0
	})
}

// expectOnlyStartupProbes judges the runs, from one on, whose startup probe never passes.
func expectOnlyStartupProbes(c *judge.Case, pod *history.Pod, run int) {
	startups := fromRun(pod, run).Did(history.StartupProbe)
	c.Given(!slices.ContainsFunc(startups, func(e history.Entry) bool { return e.Detail == string(workload.Pass) }), "the startup probe passed")
	if c.Obeys(pod, lifecycle.ProbesRun, lifecycle.ReadyIsEarned, lifecycle.StartupGates, lifecycle.ProbesTakeEffect, lifecycle.RestartPolicy) {
		c.Given(len(startups) > 0, "run %d of pod %q had got no startup probe by the end", run, pod.Name)
	}
}

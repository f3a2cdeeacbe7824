package restart

import (
	"context"
	"slices"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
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
	}))

func replacement(name string, beforeFailing func(context.Context, *framework.Node)) framework.Spec {
	const pod = "replacement"
	return framework.Spec{
		Name: name, Workers: 1,
		Cause: func(ctx context.Context, r *framework.Run) {
			n := r.Node()
			r.Start(ctx, workload.New(pod, workload.Probe(history.StartupProbe, workload.Pass), workload.Probe(history.LivenessProbe, workload.Pass)).On(n.Name))
			beforeFailing(ctx, n)
			r.Need(ctx, until.Did(pod, workload.Main, history.LivenessProbe, 1, r.Mark(ctx, "healthy")))

			n.SetProbes(ctx, pod, workload.Main, workload.Fail, history.StartupProbe, history.LivenessProbe)
			r.Await(ctx, until.That("the replacement has had three startup probes, or a liveness probe", func(h *history.History) bool {
				probes := replacementJournal(h.Pod(pod))
				return len(probes.Did(history.StartupProbe)) >= 3 || len(probes.Did(history.LivenessProbe)) > 0
			}))
		},
		Judge: func(j *judge.Judge, _ *history.History) {
			j.EachPod([]string{pod}, judgeReplacement)
		},
	}
}

func replacementJournal(pod *history.Pod) history.Journal {
	return pod.Journal.Where(func(e history.Entry) bool { return e.Run > 1 })
}

func judgeReplacement(c *judge.Case, pod *history.Pod) {
	journal, final := replacementJournal(pod), c.Final(pod)
	if !c.Expect(len(journal) > 0, "not-replaced", final, "Pod %q failed its liveness probe, but its container was not replaced.", pod.Name) {
		return
	}
	c.Given(!slices.ContainsFunc(journal, func(e history.Entry) bool { return e.Detail == string(workload.Pass) }), "a probe of the replacement passed")
	if c.ExpectNone(journal.Did(history.LivenessProbe), "liveness-before-startup", "The replacement never passed its startup probe, yet it was probed for liveness") {
		c.Expect(len(journal.Did(history.StartupProbe)) > 0, "never-probed", final, "The replacement got no startup probe.")
	}
	for _, s := range pod.States {
		main := s.Container(workload.Main)
		c.Expect(main.RestartCount == 0 || main.Started == nil || !*main.Started, "started-before-startup", s,
			"The replacement counts as started although its startup probe never passed.")
	}
}

// Package lifecycle checks what happens to a pod between its start and its end: probes,
// restarts, hooks and its deadline.
package lifecycle

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
)

// thresholds has each of a container's probes wait for the container to listen, and then count to a number.
// Readiness takes two passes.
func thresholds(failures int32) workload.Option {
	return func(c *v1.Container) {
		for _, probe := range []*v1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
			if probe != nil {
				probe.InitialDelaySeconds, probe.FailureThreshold = 3, failures
			}
		}
		if c.ReadinessProbe != nil {
			c.ReadinessProbe.SuccessThreshold = 2
		}
	}
}

// probed describes a pod with a readiness and a liveness probe that pass, and a preStop hook.
func probed(name string, h handler) *workload.Pod {
	return workload.New(name, h.probe(history.ReadinessProbe, workload.Pass), h.probe(history.LivenessProbe, workload.Pass), thresholds(3), workload.HTTPHook(history.PreStop))
}

func setProbes(ctx context.Context, r *framework.Run, kind history.Action, answer workload.Answer, pods []string) {
	for _, pod := range pods {
		r.Node().SetProbes(ctx, pod, workload.Main, answer, kind)
	}
}

// failReadinessThenLiveness takes Ready pods through both effects of their probes. It makes a mark of each pod's name first.
func failReadinessThenLiveness(ctx context.Context, r *framework.Run, pods ...string) {
	for _, pod := range pods {
		r.Mark(ctx, pod)
	}
	setProbes(ctx, r, history.ReadinessProbe, workload.Fail, pods)
	r.Await(ctx, until.Pods("unready", unready, pods...))
	setProbes(ctx, r, history.ReadinessProbe, workload.Pass, pods)
	r.Await(ctx, until.Ready(pods...))
	setProbes(ctx, r, history.LivenessProbe, workload.Fail, pods)
	r.Await(ctx, awaitStop(ctx, r, history.LivenessProbe, pods...)...)
}

// awaitStop waits until a failing probe has had each pod's container signalled, and lets it pass from then on. It returns what holds once they have been replaced.
func awaitStop(ctx context.Context, r *framework.Run, kind history.Action, pods ...string) (replaced []until.Condition) {
	for _, pod := range pods {
		r.Await(ctx, until.Did(pod, workload.Main, history.Term, 1, history.Moment{}))
		setProbes(ctx, r, kind, workload.Pass, []string{pod})
		replaced = append(replaced, until.That(pod+": replaced", func(h *history.History) bool { return wasReplaced(h.Pod(pod)) }))
	}
	return replaced
}

func wasReplaced(pod *history.Pod) bool {
	terms := pod.Journal.Did(history.Term)
	s, _ := pod.States.Last()
	return len(terms) > 0 && int(s.Container(workload.Main).RestartCount) >= terms[0].Run
}

func unready(s history.State) bool { return !s.Ready() }

var probeRules = []lifecycle.RuleID{lifecycle.ProbesRun, lifecycle.ProbesTakeEffect, lifecycle.ProbeTiming, lifecycle.UnreadyHasCause, lifecycle.NoUnexplained, lifecycle.PreStopHook, lifecycle.GracePeriod}

func judgeKilled(c *judge.Case, pod *history.Pod) {
	if c.Keeps(pod, probeRules...) && c.Obeys(pod, lifecycle.NoUnexplained) {
		c.Given(wasReplaced(pod), "the container of pod %q had not been replaced by the end", pod.Name)
	}
}

func judgeReadinessAndLiveness(c *judge.Case, pod *history.Pod) {
	began := c.StateAt(pod, c.Mark(pod.Name).At)
	if c.Keeps(pod, lifecycle.ReadyIsEarned) {
		judgeKilled(c, pod)
	}
	c.Given(slices.ContainsFunc(pod.States.After(began.At), func(s history.State) bool {
		return unready(s) && s.Container(workload.Main).State.Running != nil && s.Container(workload.Main).RestartCount == began.Container(workload.Main).RestartCount
	}), "pod %q did not turn unready while its container ran", pod.Name)
}

package lifecycle

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "lifecycle.probe-thresholds",
	Claim: "Exec, HTTP, TCP and gRPC probes act after their thresholds, counted in consecutive results and anew for each container. " +
		"Ready gets a new time when they turn it. A container that they stop gets its preStop hook, and the probe's own grace period.",
	Since: 2,
}, framework.Spec{
	Name: "every-handler", Workers: 1, Takes: 30 * time.Second, Waits: 15 * time.Second, Cause: failEachProbe,
	Judge: func(j *judge.Judge, _ *history.History) {
		for _, h := range handlers {
			j.EachPod([]string{h.name}, func(c *judge.Case, pod *history.Pod) {
				judgeReadinessAndLiveness(c, pod)
				expectNewTimes(c, pod)
			})
			j.EachPod([]string{h.starting()}, judgeKilled)
		}
	},
}, framework.Spec{
	Name: "interrupted-failures", Workers: 1, Takes: 25 * time.Second, Waits: 20 * time.Second, Cause: interruptFailures,
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{flaky}, func(c *judge.Case, pod *history.Pod) {
			if c.Obeys(pod, lifecycle.ProbesRun, lifecycle.NoUnexplained, lifecycle.UnreadyHasCause, lifecycle.ReadyIsEarned) {
				failures := pod.Journal.Did(history.LivenessProbe).Where(func(e history.Entry) bool { return e.Detail == string(workload.Fail) })
				c.Given(len(failures) >= flakyThreshold && pod.Journal.Starts(workload.Main) == 1, "the probe did not fail as often as its threshold, with passes between")
			}
		})
		j.EachPod([]string{counted}, judgeCounted)
		j.EachPod([]string{doomed}, func(c *judge.Case, pod *history.Pod) {
			if c.Obeys(pod, lifecycle.NoUnexplained, append([]lifecycle.RuleID{lifecycle.StatusIsTrue}, probeRules...)...) {
				c.Given(len(pod.Journal.Did(history.Term)) > 1, "the container of pod %q had not been stopped twice by the end", pod.Name)
			}
		})
	},
})

type handler struct {
	name  string
	probe func(history.Action, workload.Answer) workload.Option
}

var handlers = []handler{{"exec", workload.Probe}, {"http", workload.HTTPProbe}, {"tcp", workload.TCPProbe}, {"grpc", workload.GRPCProbe}}

// starting names the pod whose startup probe fails.
func (h handler) starting() string { return h.name + "-startup" }

func failEachProbe(ctx context.Context, r *framework.Run) {
	n := r.Node()
	var running, starting []string
	for _, h := range handlers {
		running = append(running, r.Create(ctx, probed(h.name, h).On(n.Name))...)
		starting = append(starting, r.Create(ctx, workload.New(h.starting(), h.probe(history.StartupProbe, workload.Fail), thresholds(3), outlastsOwnGrace).On(n.Name))...)
	}
	replaced := awaitStop(ctx, r, history.StartupProbe, starting...)
	r.Need(ctx, until.Ready(running...))
	failReadinessThenLiveness(ctx, r, running...)
	r.Await(ctx, replaced...)
}

// expectNewTimes takes a pod whose readiness has turned several times, over several seconds.
func expectNewTimes(c *judge.Case, pod *history.Pod) {
	began, final := c.StateAt(pod, c.Mark(pod.Name).At), c.Final(pod)
	for _, kind := range []v1.PodConditionType{v1.PodReady, v1.ContainersReady} {
		was, now := began.Condition(kind).LastTransitionTime, final.Condition(kind).LastTransitionTime
		c.Expect(was.Before(&now), "transition-time-stood", final, "The condition %s of pod %q has turned, and still has the time %s.", kind, pod.Name, now.UTC().Format(time.RFC3339))
	}
}

// outlastsOwnGrace gives the exec probe a grace period that is far from both none and the pod's.
func outlastsOwnGrace(c *v1.Container) {
	if c.StartupProbe.Exec != nil {
		workload.Lingers()(c)
		c.StartupProbe.TerminationGracePeriodSeconds = new(int64(7))
	}
}

// doomed never passes its liveness probe, so each of its containers must get the whole count of failures.
const doomed, flaky, flakyThreshold = "doomed", "flaky", 8

// slowToTurnReady has readiness take so many passes that a late line in the journal cannot be mistaken for the last.
func slowToTurnReady(c *v1.Container) { c.ReadinessProbe.SuccessThreshold = 5 }

// interruptFailures fails the probes in three runs. Each is well short of the threshold, and together they pass it.
func interruptFailures(ctx context.Context, r *framework.Run) {
	n, kinds := r.Node(), []history.Action{history.LivenessProbe, history.ReadinessProbe}
	createCounted(ctx, r)
	r.Create(ctx, workload.New(doomed, workload.Probe(history.LivenessProbe, workload.Fail), thresholds(4)).On(n.Name))
	r.Start(ctx, workload.New(flaky, workload.HTTPProbe(kinds[0], workload.Pass), workload.HTTPProbe(kinds[1], workload.Pass), thresholds(flakyThreshold), slowToTurnReady).On(n.Name))
	answer := func(answer workload.Answer, times int) {
		n.SetProbes(ctx, flaky, workload.Main, answer, kinds...)
		since := r.Mark(ctx, string(answer))
		r.Need(ctx, until.Did(flaky, workload.Main, kinds[0], times, since), until.Did(flaky, workload.Main, kinds[1], times, since))
	}
	for range 3 {
		answer(workload.Fail, 3)
		answer(workload.Pass, 1)
	}
	r.Await(ctx, until.Did(doomed, workload.Main, history.Term, 2, history.Moment{}))
	n.Flush(ctx)
	awaitCounted(ctx, r)
}

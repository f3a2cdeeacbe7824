// Package shutdown checks what a kubelet does when its node is about to go down.
package shutdown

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
	"github.com/podproof/podproof/reference/podorder"
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "shutdown.by-priority",
	Claim: "In a graceful shutdown, pods stop in order of priority, those of one group together, and critical ones last. " +
		"A pod gets the lesser of its own grace period and its group's, and a group that finishes early is not waited for. " +
		"A group's volumes are unmounted before the next group is stopped. After the boot, the kubelet's metrics say how long it took.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "three-groups", Workers: 1, Takes: 50 * time.Second, Waits: 22 * time.Second, Needs: history.GracefulShutdown,
	Hazards: []guarantee.Hazard{guarantee.Shutdown, guarantee.Eviction, guarantee.KubeletSettings},
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		n.Configure(ctx, node.KubeletSettings{ShutdownGracePeriodByPodPriority: []podorder.ShutdownGroup{groups[1], groups[2], groups[0]}})
		last := r.PriorityClass(ctx, groups[2].Priority)
		if n.Offers(ctx, history.CriticalPods) {
			last = "system-node-critical"
		}
		// The oldest is the last to stop. A class of 0 overrides any default that the cluster has.
		r.Start(ctx, lingering("high", last, 5).On(n.Name))
		r.Create(ctx, lingering("low", r.PriorityClass(ctx, 0), 600).On(n.Name), lingering(alsoLow, r.PriorityClass(ctx, 999), 600).On(n.Name))
		createWithVolume(ctx, r, lingering("middle", r.PriorityClass(ctx, groups[1].Priority+500), 7).On(n.Name))
		r.Need(ctx, until.Ready(pods...))
		n.During(ctx, node.Shutdown(), func() {})
		r.Await(ctx, until.Pods("stopped", func(s history.State) bool { return s.Terminal() && s.Container(workload.Main).State.Running == nil }, pods...))
		took := n.Metric(ctx, "kubelet_graceful_shutdown_end_time_seconds") - n.Metric(ctx, "kubelet_graceful_shutdown_start_time_seconds")
		r.Note(ctx, remembered, map[string]string{"took": fmt.Sprint(time.Duration(took) * time.Second)})
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod(pods, func(c *judge.Case, pod *history.Pod) { judgeStop(c, h, pod) })
		j.Case("volumes", func(c *judge.Case) {
			judgeUnmount(c, h, c.Pod(pods[1]), c.Pod(pods[2]), time.Duration(groups[1].Seconds)*time.Second)
		})
		// A real boot takes the spec's settings away, and a kubelet without them has no such metrics.
		if slices.ContainsFunc(h.Faults, func(f history.Fault) bool { return f.Name == node.Shutdown().Name && f.Simulated }) {
			j.Case(remembered, func(c *judge.Case) {
				found, least := c.Mark(remembered), time.Duration(groups[0].Seconds)*time.Second-slack
				took, err := time.ParseDuration(found.Facts["took"])
				c.Expect(err == nil && took >= least, "shutdown-forgotten", judge.At(found.At), "The shutdown took at least %s, and by the kubelet's metrics it took %s.", least, took)
			})
		}
		j.Case("together", func(c *judge.Case) {
			one, other := c.Pod(pods[0]).Journal.Did(history.Term), c.Pod(alsoLow).Journal.Did(history.Term)
			c.Given(len(one) > 0 && len(other) > 0, "a pod of the first group got no SIGTERM")
			apart := other[0].Since(one[0]).Abs()
			c.Expect(apart < time.Duration(groups[0].Seconds)*time.Second-slack, "stopped-in-turn", other[0], "Two pods of one group got SIGTERM %s apart.", apart.Round(time.Second))
		})
	},
})

var (
	// Only the first group's period is shorter than its pod's.
	groups = []podorder.ShutdownGroup{{Priority: 0, Seconds: 10}, {Priority: 1000, Seconds: 35}, {Priority: 2000, Seconds: 15}}
	pods   = []string{"low", "middle", "high", alsoLow}
)

// alsoLow shares the first group, and each other pod has the group of its place in pods.
const alsoLow = "also-low"

const remembered = "remembered"

// slack covers timestamps in whole seconds, and the kubelet's rounding of periods.
const slack = 2 * time.Second

func lingering(name, class string, grace int64) *workload.Pod {
	return workload.New(name, workload.Lingers()).Class(class).Grace(grace)
}

// judgeStop bounds each time from the side that a slow node cannot cross, apart from the wait for a group and for SIGKILL, which have ample room.
func judgeStop(c *judge.Case, h *history.History, pod *history.Pod) {
	began, final := faults.Proven(c, h, node.Shutdown().Name).Begin, c.Final(pod)
	stops := podorder.Shutdown(groups, h.PodsAt(began).Objects())
	stop, terms, ended := stops[pod.Name], pod.Journal.Did(history.Term), final.Container(workload.Main).State.Terminated
	if !c.Keeps(pod, lifecycle.Deletion, lifecycle.EvictionHasCause) || !c.Expect(len(terms) > 0, "no-sigterm", final, "Pod %q got no SIGTERM in the shutdown.", pod.Name) {
		return
	}
	after := terms[0].At.Time.Sub(began.Time)
	c.Expect(after >= stop.After-slack, "signalled-early", terms[0],
		"Pod %q got SIGTERM %s into the shutdown. The pods of lower priority had %s.", pod.Name, after.Round(time.Second), stop.After)
	if stop.Group > 0 {
		before, period := c.Pod(pods[stop.Group-1]).Journal.Did(history.Term), time.Duration(groups[stop.Group-1].Seconds)*time.Second
		if len(before) > 0 && stops[before[0].Pod].Grace < period {
			waited := terms[0].Since(before[0])
			c.Expect(waited < period-slack, "group-awaited", terms[0], "Pod %q got SIGTERM %s after pod %q, which had less than its group's period.", pod.Name, waited.Round(time.Second), before[0].Pod)
		}
	}
	c.Given(ended != nil, "pod %q had not stopped by the end", pod.Name)
	if c.Expect(ended.ExitCode == 137 && ended.Reason == "Error", "not-killed", final, "Pod %q outlasted its %s, and did not get SIGKILL.", pod.Name, stop.Grace) {
		// The node's clock gives the run's length, and the journal's start came no sooner than the real one.
		lasted := pod.Journal[0].At.Time.Add(ended.FinishedAt.Sub(ended.StartedAt.Time)).Sub(began.Time)
		c.Expect(lasted >= stop.After+stop.Grace-slack, "killed-early", final, "Pod %q got SIGKILL %s into the shutdown, and had until %s.", pod.Name, lasted.Round(time.Second), stop.After+stop.Grace)
		// The runtime keeps this time, so a slow kubelet is no excuse.
		c.Expect(lasted-after <= stop.Grace+4*slack, "killed-late", final, "Pod %q ran for %s after its SIGTERM, and had %s.", pod.Name, (lasted - after).Round(time.Second), stop.Grace)
	}
}

// Package longwait has the guarantees that wait for more than two minutes, and so only the profile slow runs them.
package longwait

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

const (
	pod = "recovers"
	// longRun is the one that lasts, after two crashes. One more crash follows it.
	longRun = 3
	lasts   = 10*time.Minute + 10*time.Second
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:       "longwait.back-off-resets",
	Claim:    "Once a container has run for ten minutes, its back-off starts again.",
	LongWait: true, Since: 2,
}, framework.Spec{
	Name: "ten-minutes", Workers: 1, Takes: lasts + 30*time.Second, Waits: lasts + 20*time.Second,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		// The probe's lines in the journal show how long the container has run.
		everyTen := func(c *v1.Container) { c.ReadinessProbe.InitialDelaySeconds, c.ReadinessProbe.PeriodSeconds = 5, 10 }
		r.Create(ctx, workload.New(pod, workload.Runs(1, 1, workload.Waits, 1, workload.Waits), workload.HTTPProbe(history.ReadinessProbe, workload.Pass), everyTen).On(n.Name))
		r.Need(ctx, until.Running(pod, workload.Main, longRun-1))
		r.AwaitFor(ctx, lasts, until.That("the container has run for ten minutes", ranLong))
		n.Exit(ctx, pod, workload.Main, 1)
		r.AwaitFor(ctx, time.Minute, until.Running(pod, workload.Main, longRun+1))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{pod}, func(c *judge.Case, p *history.Pod) {
			if c.Obeys(p, lifecycle.BackOff, lifecycle.RestartPolicy) {
				c.Given(ranLong(h) && p.Journal.Starts(workload.Main) == longRun+2, "the container did not run for ten minutes, and crash twice after")
			}
		})
	},
})

func ranLong(h *history.History) bool {
	run := h.Pod(pod).Journal.Where(func(e history.Entry) bool { return e.Run == longRun })
	return len(run) > 0 && run[len(run)-1].Since(run[0]) >= lasts
}

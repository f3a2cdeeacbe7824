package termination

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/gates"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "termination.prestop-first",
	Claim: "A preStop hook (exec, HTTP or sleep) ends before SIGTERM, and its time counts against the grace period. " +
		"A container whose hook fails, or uses the period up, still gets SIGTERM, and one that exits ends its hook's sleep.",
	Since: 2,
}, framework.Spec{
	Name: "every-hook", Workers: 1, Takes: 35 * time.Second, Waits: longSleep,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		pods := []*workload.Pod{
			workload.New("exec", preStop(3*time.Second)).On(n.Name),
			workload.New("http", workload.HTTPHook(history.PreStop), workload.HTTPHooksTake(3*time.Second)).On(n.Name),
			workload.New("fails", workload.Hook(history.PreStop, time.Second, workload.Fail)).On(n.Name),
			workload.New("takes-most", preStop(14*time.Second), workload.Lingers()).On(n.Name).Grace(16),
			workload.New("takes-all", preStop(time.Hour)).On(n.Name).Grace(6),
		}
		r.View(func(h *history.History) {
			if gates.LacksSleepHooks(h) == "" {
				pods = slices.Insert(pods, 0, workload.New("sleep", sleepsFirst(8*time.Second)).On(n.Name), workload.New(exitsInSleep, sleepsFirst(longSleep)).On(n.Name).Grace(40))
			}
		})
		r.Create(ctx, workload.New("unhealthy", preStop(time.Second), workload.HTTPProbe(history.LivenessProbe, workload.Fail), probedLate).On(n.Name).Once())
		deleted := r.Start(ctx, pods...)
		deleteAll(ctx, r, deleted...)
		// A sleep leaves no line in the journal, but it has begun once the hook of a pod that was deleted later is over.
		if slices.Contains(deleted, exitsInSleep) && r.Await(ctx, did(history.Term, "fails")) && n.Alive(ctx, exitsInSleep, workload.Main) {
			n.Exit(ctx, exitsInSleep, workload.Main, 0)
			r.AwaitFor(ctx, 16*time.Second, until.Gone("takes-most"))
			// If it still sleeps, that is not because its kubelet is slow. The rules count a sentinel from the next mark.
			n.Flush(ctx)
			r.Mark(ctx, "kubelet kept up")
		}
		r.AwaitFor(ctx, longSleep, until.Gone(deleted...), until.Terminal("unhealthy"))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{"exec", "http", "fails", "takes-most", "takes-all", "unhealthy"}, stoppedBy(lifecycle.PreStopHook))
		sleeper := func(pod string, about lifecycle.RuleID) {
			j.Case(pod, func(c *judge.Case) {
				if why := gates.LacksSleepHooks(h); why != "" {
					c.NotApplicable(why)
				}
				stoppedBy(about)(c, c.Pod(pod))
			})
		}
		sleeper("sleep", lifecycle.PreStopHook)
		sleeper(exitsInSleep, lifecycle.StatusIsTrue)
	},
})

const exitsInSleep, longSleep = "exits-in-sleep", 25 * time.Second

func preStop(takes time.Duration) workload.Option {
	return workload.Hook(history.PreStop, takes, workload.Pass)
}

func sleepsFirst(long time.Duration) workload.Option {
	return func(c *v1.Container) {
		c.Lifecycle = &v1.Lifecycle{PreStop: &v1.LifecycleHandler{Sleep: &v1.SleepAction{Seconds: int64(long.Seconds())}}}
	}
}

// probedLate gives a container time to listen for its probe and for SIGTERM.
func probedLate(c *v1.Container) { c.LivenessProbe.InitialDelaySeconds = 6 }

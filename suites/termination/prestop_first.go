package termination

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
	"github.com/podproof/podproof/suites/internal/gates"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "termination.prestop-first",
	Claim: "A preStop hook (exec, HTTP or sleep) ends before SIGTERM, and its time counts against the grace period. " +
		"A container whose hook fails, or uses the period up, still gets SIGTERM.",
	Since: 2,
}, framework.Spec{
	Name: "every-hook", Workers: 1, Takes: 30 * time.Second, Waits: 16 * time.Second,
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
				pods = append(pods, workload.New("sleep", sleepsFirst).On(n.Name))
			}
		})
		r.Create(ctx, workload.New("unhealthy", preStop(time.Second), workload.HTTPProbe(history.LivenessProbe, workload.Fail), probedLate).On(n.Name).Once())
		deleted := r.Start(ctx, pods...)
		deleteAll(ctx, r, deleted...)
		r.AwaitFor(ctx, 16*time.Second, until.Gone(deleted...), until.Terminal("unhealthy"))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{"exec", "http", "fails", "takes-most", "takes-all", "unhealthy"}, stoppedBy(lifecycle.PreStopHook))
		j.Case("sleep", func(c *judge.Case) {
			if why := gates.LacksSleepHooks(h); why != "" {
				c.NotApplicable(why)
			}
			stoppedBy(lifecycle.PreStopHook)(c, c.Pod("sleep"))
		})
	},
})

func preStop(takes time.Duration) workload.Option {
	return workload.Hook(history.PreStop, takes, workload.Pass)
}

func sleepsFirst(c *v1.Container) {
	c.Lifecycle = &v1.Lifecycle{PreStop: &v1.LifecycleHandler{Sleep: &v1.SleepAction{Seconds: 8}}}
}

// probedLate gives a container time to listen for its probe and for SIGTERM.
func probedLate(c *v1.Container) { c.LivenessProbe.InitialDelaySeconds = 6 }

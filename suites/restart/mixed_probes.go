package restart

import (
	"context"
	"slices"
	"strings"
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
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "restart.mixed-probes",
	Claim: "A kubelet restart leaves readiness as it was in a pod with several containers, or with both a startup and a readiness probe.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "kubelet-restart", Workers: 1, Takes: 40 * time.Second, Waits: settledAge,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		var started []until.Condition
		for _, pod := range mixes() {
			started = append(started, until.Pods("started", hasSettled, r.Create(ctx, pod.On(n.Name))...))
		}
		r.Need(ctx, started...)
		// This one starts last, so its age is a floor for them all.
		r.Start(ctx, workload.New("youngest", workload.HTTPProbe(history.ReadinessProbe, workload.Pass)).On(n.Name))
		r.Need(ctx, until.Aged("youngest", settledAge))
		back := n.Inject(ctx, node.KubeletRestart())
		n.Settle(ctx)
		r.Need(ctx, until.Did("youngest", workload.Main, history.ReadinessProbe, 3, back))
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		for _, mix := range mixes() {
			j.EachPod([]string{mix.Name()}, func(c *judge.Case, pod *history.Pod) {
				c.Given(hasSettled(c.StateAt(pod, c.Fault().Begin)), "pod %q had not settled before the fault", pod.Name)
				c.Obeys(pod, lifecycle.ReadinessKept, lifecycle.ReadyIsEarned, lifecycle.UnreadyHasCause, lifecycle.ProbesRun, lifecycle.Conditions, lifecycle.NoUnexplained)
			})
		}
	},
})

// unready begins the name of each pod that has a failing probe.
const unready = "unready-"

func hasSettled(s history.State) bool {
	all := s.Containers()
	return len(all) > 0 && s.Ready() != strings.HasPrefix(s.Name, unready) &&
		!slices.ContainsFunc(all, func(c v1.ContainerStatus) bool { return c.Started == nil || !*c.Started })
}

func mixes() []*workload.Pod {
	starts := workload.HTTPProbe(history.StartupProbe, workload.Pass)
	passes, fails := workload.HTTPProbe(history.ReadinessProbe, workload.Pass), workload.HTTPProbe(history.ReadinessProbe, workload.Fail)
	return []*workload.Pod{
		workload.New("both", starts, passes),
		workload.New("two-plain").Container("second"),
		workload.New("two-startup", starts).Container("second", starts),
		// It takes three passes, so that a result which was reset lasts for long enough to reach the API.
		workload.New("two-readiness", passes).Container("second", passes, func(c *v1.Container) { c.ReadinessProbe.SuccessThreshold = 3 }),
		workload.New("two-both", starts, passes).Container("second", starts, passes),
		workload.New("sidecar-startup").Sidecar("sidecar", starts),
		workload.New("sidecar-both").Sidecar("sidecar", starts, passes),
		workload.New(unready+"both", starts, fails),
		workload.New(unready+"two-readiness", passes).Container("second", fails),
		workload.New(unready+"two-both", starts, passes).Container("second", starts, fails),
		workload.New(unready+"sidecar-both").Sidecar("sidecar", starts, fails),
	}
}

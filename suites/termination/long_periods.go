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
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
)

// The pod's grace period, and the liveness probe's own.
const podGrace, probeGrace = 3000, 700

// hookTakes is spent by the container that the sidecar waits for.
const hookTakes = 3

// The spec reads, from the kubelet's calls to the runtime, the periods that are too long to wait out.
var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "termination.long-grace-periods",
	Claim: "A long grace period, of a pod or of its liveness probe, is not cut. The time of a preStop hook counts against it, and so does a sidecar's wait for its turn.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "runtime-calls", Workers: 1, Takes: 15 * time.Second, Hazards: []guarantee.Hazard{guarantee.KubeletSettings},
	Cause: func(ctx context.Context, r *framework.Run) {
		const pod = "patient"
		n := r.Node()
		n.AddRuntimeProxy(ctx, node.KubeletSettings{})
		r.Start(ctx, workload.New(pod, workload.Probe(history.LivenessProbe, workload.Pass), func(c *v1.Container) {
			c.LivenessProbe.TerminationGracePeriodSeconds = new(int64(probeGrace))
		}).Container("second", preStop(hookTakes*time.Second)).Sidecar("sidecar").Grace(podGrace).On(n.Name))
		n.SetProbes(ctx, pod, workload.Main, workload.Fail, history.LivenessProbe)
		n.NeedOfKubelet(ctx, did(history.Term, pod))
		n.SetProbes(ctx, pod, workload.Main, workload.Pass, history.LivenessProbe)
		n.NeedOfKubelet(ctx, until.Running(pod, workload.Main, 1))
		r.Delete(ctx, pod)
		r.Await(ctx, until.Gone(pod))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		for _, stop := range []struct {
			container string
			grace     int64
		}{{workload.Main, probeGrace}, {"second", podGrace - hookTakes + 1}, {"sidecar", podGrace - hookTakes + 1}} {
			j.Case(stop.container, func(c *judge.Case) {
				i := slices.IndexFunc(h.Calls, func(call history.Call) bool { return call.Method == "StopContainer" && call.Object == stop.container })
				c.Given(i >= 0, "the runtime was not told to stop container %q", stop.container)
				call := h.Calls[i]
				c.Expect(call.GraceSeconds <= stop.grace && call.GraceSeconds >= stop.grace-int64(lifecycle.Unhurried.Seconds()), "wrong-grace", history.Entry{Pod: call.Pod, At: call.At},
					"Container %q has at most %d s left to stop, and the runtime was told %d s.", stop.container, stop.grace, call.GraceSeconds)
			})
		}
	},
})

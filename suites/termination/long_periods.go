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

// longPeriods reads, from the kubelet's calls to the runtime, the periods that are too long to wait out.
var longPeriods = framework.Spec{
	Name: "long-periods", Workers: 1, Takes: 15 * time.Second, Hazards: []guarantee.Hazard{guarantee.KubeletSettings},
	Cause: func(ctx context.Context, r *framework.Run) {
		const pod = "patient"
		n := r.Node()
		n.AddRuntimeProxy(ctx, node.KubeletSettings{})
		r.Start(ctx, workload.New(pod, workload.Probe(history.LivenessProbe, workload.Pass), func(c *v1.Container) {
			c.LivenessProbe.TerminationGracePeriodSeconds = new(int64(probeGrace))
		}).Container("second").Grace(podGrace).On(n.Name))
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
		}{{workload.Main, probeGrace}, {"second", podGrace}} {
			j.Case(stop.container, func(c *judge.Case) {
				i := slices.IndexFunc(h.Calls, func(call history.Call) bool { return call.Method == "StopContainer" && call.Object == stop.container })
				c.Given(i >= 0, "the runtime was not told to stop container %q", stop.container)
				call := h.Calls[i]
				c.Expect(call.GraceSeconds <= stop.grace && call.GraceSeconds >= stop.grace-int64(lifecycle.Prompt.Seconds()), "wrong-grace", history.Entry{Pod: call.Pod, At: call.At},
					"Container %q has %d s to stop, and the runtime was told %d s.", stop.container, stop.grace, call.GraceSeconds)
			})
		}
	},
}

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

const patient, brief = "patient", "brief"

// The first pod's grace period, and the liveness probe's own.
const podGrace, probeGrace = 3000, 700

// hookTakes is spent by the container that the sidecar waits for.
const hookTakes = 3

// The spec reads, from the kubelet's calls to the runtime, the periods that are too long to wait out.
var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "termination.long-grace-periods",
	Claim: "A long grace period, of a pod or of its liveness probe, is neither cut nor stretched, and no stop gets less than 2 s. " +
		"The time of a preStop hook counts against it, and so does a sidecar's wait for its turn.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "runtime-calls", Workers: 1, Takes: 15 * time.Second, Hazards: []guarantee.Hazard{guarantee.KubeletSettings},
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		n.AddRuntimeProxy(ctx, node.KubeletSettings{})
		r.Start(ctx, workload.New(patient, workload.Probe(history.LivenessProbe, workload.Pass), func(c *v1.Container) {
			c.LivenessProbe.TerminationGracePeriodSeconds = new(int64(probeGrace))
		}).Container("second", preStop(hookTakes*time.Second)).Sidecar("sidecar").Grace(podGrace).On(n.Name), workload.New(brief).Grace(1).On(n.Name))
		n.SetProbes(ctx, patient, workload.Main, workload.Fail, history.LivenessProbe)
		n.NeedOfKubelet(ctx, did(history.Term, patient))
		n.SetProbes(ctx, patient, workload.Main, workload.Pass, history.LivenessProbe)
		n.NeedOfKubelet(ctx, until.Running(patient, workload.Main, 1))
		n.Inject(ctx, node.KubeletRestart())
		n.Flush(ctx)
		deleteAll(ctx, r, patient, brief)
		r.Await(ctx, until.Gone(patient, brief))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		left := int64(podGrace - hookTakes + 1) // The kubelet counts whole seconds.
		for _, stop := range []struct {
			name, pod, container string
			least, most          int64
		}{
			{"probe", patient, workload.Main, probeGrace, probeGrace},
			{"hook", patient, "second", left - int64(lifecycle.Unhurried.Seconds()), left},
			{"sidecar", patient, "sidecar", left - int64(lifecycle.Unhurried.Seconds()), left},
			{brief, brief, workload.Main, 2, 2},
		} {
			j.Case(stop.name, func(c *judge.Case) {
				if stop.pod == brief && !c.Kubelet(c.Final(c.Pod(brief))).AtLeast("1.31") {
					c.NotApplicable("an older kubelet may let a deletion's period outrank the least one")
				}
				i := slices.IndexFunc(h.Calls, func(call history.Call) bool {
					return call.Method == "StopContainer" && call.Pod == stop.pod && call.Object == stop.container
				})
				c.Given(i >= 0, "the runtime was not told to stop container %q", stop.container)
				call := h.Calls[i]
				c.Expect(stop.least <= call.GraceSeconds && call.GraceSeconds <= stop.most, "wrong-grace", history.Entry{Pod: call.Pod, At: call.At},
					"Container %q of pod %q has from %d to %d s to stop, and the runtime was told %d s.", stop.container, stop.pod, stop.least, stop.most, call.GraceSeconds)
			})
		}
	},
})

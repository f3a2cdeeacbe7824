package restart

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "restart.unready-stays-unready",
	Claim: "A kubelet restart does not make a pod Ready that has not passed its probes.",
	Reach: guarantee.WholeNode,
}, withEachSignal(25*time.Second, settledAge, restartUnreadyPods, judgeUnreadyPods)...)

func restartUnreadyPods(ctx context.Context, r *framework.Run, fault node.Fault) {
	n := r.Node()
	failing := workload.Probe(history.ReadinessProbe, workload.Fail)
	closed := intstr.FromInt32(9)
	names := r.Create(ctx,
		workload.New("startup", workload.Probe(history.StartupProbe, workload.Fail)).On(n.Name),
		workload.New("readiness-http", workload.ProbeWith(history.ReadinessProbe, v1.ProbeHandler{HTTPGet: &v1.HTTPGetAction{Port: closed}})).On(n.Name),
		workload.New("readiness-tcp", workload.ProbeWith(history.ReadinessProbe, v1.ProbeHandler{TCPSocket: &v1.TCPSocketAction{Port: closed}})).On(n.Name),
		workload.New("sidecar-readiness").Sidecar("sidecar", failing).On(n.Name))
	for _, name := range names {
		r.Need(ctx, until.Running(name, workload.Main, 0))
	}
	// This one starts last, so its age is a floor for them all.
	r.Create(ctx, workload.New("readiness", failing).On(n.Name))
	r.Need(ctx, until.Aged("readiness", settledAge))

	back := n.Inject(ctx, fault)
	n.Settle(ctx)
	r.Need(ctx, until.Did("readiness", workload.Main, history.ReadinessProbe, 3, back))
}

func judgeUnreadyPods(j *judge.Judge, h *history.History) {
	j.EachPod([]string{"startup", "readiness", "readiness-http", "readiness-tcp", "sidecar-readiness"}, func(c *judge.Case, pod *history.Pod) {
		before := c.StateAt(pod, c.Fault().Begin)
		probed := slices.ContainsFunc(h.Events, func(e history.Event) bool { return e.Name == pod.Name && e.Reason == "Unhealthy" })
		c.Given(probed && before.Container(workload.Main).State.Running != nil, "pod %q was not running with a failing probe", pod.Name)

		first, turned := pod.States.First(history.State.Ready)
		symptom := "ready-flaps"
		switch {
		case first.At.Before(c.Fault().Begin):
			symptom = "ready-before-restart"
		case c.Final(pod).Ready():
			symptom = "stays-ready"
		}
		c.Expect(!turned, symptom, first, "Pod %q became Ready although its probe never passed.", pod.Name)
	})
}

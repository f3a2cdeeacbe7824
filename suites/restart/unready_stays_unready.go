package restart

import (
	"context"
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
	"github.com/podproof/podproof/reference/lifecycle"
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
		workload.New("sidecar-readiness").Sidecar("sidecar", failing).On(n.Name),
		// This one is there for the invariant about readiness gates.
		workload.New("gated").On(n.Name).With(func(p *v1.Pod) { p.Spec.ReadinessGates = []v1.PodReadinessGate{{ConditionType: "podproof.io/never"}} }))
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

func judgeUnreadyPods(j *judge.Judge, _ *history.History) {
	earnsReadiness := func(c *judge.Case, pod *history.Pod) bool {
		c.Given(c.StateAt(pod, c.Fault().Begin).Container(workload.Main).State.Running != nil, "pod %q was not running before the fault", pod.Name)
		return c.Obeys(pod, lifecycle.ReadinessKept, lifecycle.ReadyIsEarned, lifecycle.ReadyNeeds, lifecycle.ProbesTakeEffect, lifecycle.ProbesRun)
	}
	j.EachPod([]string{"startup", "readiness", "sidecar-readiness"}, func(c *judge.Case, pod *history.Pod) { earnsReadiness(c, pod) })
	// The model may have no count of these probes, but the spec knows that their port is closed.
	j.EachPod([]string{"readiness-http", "readiness-tcp"}, func(c *judge.Case, pod *history.Pod) {
		if first, turned := pod.States.First(history.State.Ready); earnsReadiness(c, pod) {
			symptom := "ready-flaps"
			if first.At.Before(c.Fault().Begin) || c.Final(pod).Ready() {
				symptom = "stays-ready"
			}
			c.Expect(!turned, symptom, first, "Pod %q became Ready although its probe never passed.", pod.Name)
		}
	})
}

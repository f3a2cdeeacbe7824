package resources

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/stopping"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "resources.admission",
	Claim: "A kubelet rejects a pod whose containers, init containers or sidecars do not fit, that selects another node, or that does not tolerate a NoExecute taint. " +
		"For a critical pod it preempts no more than it must, lets preStop hooks run, and waits for the pods to stop.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-kind", Workers: 1,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		most := workload.Requests(n.Most(v1.ResourceCPU))
		r.Await(ctx, until.Decided(r.Create(ctx,
			workload.New("two-containers", most).Container("second", most).On(n.Name),
			workload.New("with-sidecar", most).Sidecar(sidecar, most).On(n.Name),
			workload.New("init-after-sidecar").Sidecar(sidecar, most).Init("init", most).On(n.Name),
			workload.New("elsewhere").Selecting(v1.LabelHostname, "elsewhere").On(n.Name))...))
		// An init container has ended before the others start, so their requests do not add up.
		r.Await(ctx, until.Decided(r.Create(ctx, workload.New("with-init", most).Init("init", most).On(n.Name))...))
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"two-containers", "with-sidecar", "init-after-sidecar", "elsewhere", "with-init"}, func(c *judge.Case, pod *history.Pod) {
			c.Obeys(pod, lifecycle.Admission)
		})
	},
}, framework.Spec{
	Name: "preemption", Workers: 1, Takes: 25 * time.Second, Waits: slowVictim, Needs: history.CriticalPods, Hazards: []guarantee.Hazard{guarantee.Eviction},
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		most, little := workload.Requests(n.Most(v1.ResourceCPU)), workload.Requests(v1.ResourceList{v1.ResourceCPU: resource.MustParse("10m")})
		r.Start(ctx, workload.New("bystander", little).On(n.Name), workload.New("victim", most, workload.Hook(history.PreStop, slowVictim, workload.Pass)).On(n.Name))
		// It lacks nearly all that the victim has, so that no smaller pod of someone else's would do.
		r.Create(ctx, workload.New("critical", workload.Requests(n.Share(90, v1.ResourceCPU))).On(n.Name).Class("system-cluster-critical"))
		r.Await(ctx, until.Decided("critical"), until.Terminal("victim"))
		n.Flush(ctx)
		r.Mark(ctx, "preempted")
		n.Taint(ctx, v1.TaintEffectNoExecute)
		n.Flush(ctx)
		// The control plane deletes it as well, but the kubelet meets it first.
		r.Create(ctx, workload.New(intolerant).On(n.Name))
		r.Await(ctx, repelled)
		r.Mark(ctx, intolerant)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{"critical"}, func(c *judge.Case, pod *history.Pod) {
			final := c.StateAt(pod, c.Mark("preempted").At)
			c.Expect(!final.Terminal(), "critical-pod-rejected", final, "Pod %q is critical, and was rejected: %s", pod.Name, final.Status.Message)
		})
		j.EachPod([]string{"bystander"}, func(c *judge.Case, pod *history.Pod) {
			c.ExpectNone(pod.Journal.Before(c.Mark("preempted").At).Did(history.Term), "preempted-needlessly", "There was room without stopping pod %q", pod.Name)
		})
		j.EachPod([]string{"victim"}, func(c *judge.Case, pod *history.Pod) {
			c.Given(c.StateAt(c.Pod("critical"), c.Mark("preempted").At).Ready(), "the critical pod did not run")
			stopping.ExpectHookFirst(c, pod)
			expectStoppedFirst(c, pod, c.Pod("critical"))
		})
		j.EachPod([]string{intolerant}, func(c *judge.Case, pod *history.Pod) {
			c.Expect(repelled.Met(h), "taint-ignored", c.StateAt(pod, c.Mark(intolerant).At), "Pod %q does not tolerate its node's NoExecute taint, and was not rejected for that.", pod.Name)
		})
	},
})

// slowVictim is well over the 10 s that a kubelet waits for any pod that it kills.
const slowVictim = 14 * time.Second

func expectStoppedFirst(c *judge.Case, victim, critical *history.Pod) {
	starts := critical.Journal.Did(history.Start)
	c.Given(len(starts) > 0, "the critical pod did not run")
	stopped, waited := len(victim.Journal.Before(starts[0].At).Did(history.Exit)) > 0, starts[0].At.Time.Sub(critical.States[0].At.Time)
	c.Given(stopped || waited.Seconds() < float64(*c.Final(victim).Spec.TerminationGracePeriodSeconds), "the kubelet may have given up waiting for pod %q", victim.Name)
	c.Expect(stopped, "started-too-soon", starts[0], "Pod %q started after %.0f s, while pod %q still ran on the CPU that it needs.", critical.Name, waited.Seconds(), victim.Name)
}

const intolerant, forTaint = "intolerant", "TaintToleration"

// repelled takes an event too, since the pod may have gone before its status is written.
var repelled = until.That(intolerant+": rejected", func(h *history.History) bool {
	return slices.ContainsFunc(h.Events, func(e history.Event) bool { return e.Name == intolerant && e.Reason == forTaint }) ||
		slices.ContainsFunc(h.Pod(intolerant).States, func(s history.State) bool { return s.Status.Reason == forTaint })
})

package shutdown

import (
	"context"
	"fmt"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/faults"
	"github.com/podproof/podproof/suites/internal/stopping"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "shutdown.admission",
	Claim: "New pods, critical ones too, are rejected during a shutdown, and admitted once it is called off. The node keeps renewing its lease meanwhile. " +
		"The kubelet has logind wait for its whole period, and stops critical pods last.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "called-off", Workers: 1, Takes: 30 * time.Second, Needs: history.GracefulShutdown,
	Hazards: []guarantee.Hazard{guarantee.Shutdown, guarantee.Eviction, guarantee.KubeletSettings},
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		if n.Offers(ctx, history.Disposable) { // For more than logind's 5 s, the kubelet writes to /etc.
			n.Configure(ctx, node.KubeletSettings{ShutdownGracePeriod: fmt.Sprint(longPeriod, "s"), Fields: []byte(`{"shutdownGracePeriodCriticalPods": "5s"}`)})
			n.NoteWhen(ctx, delayMark, func() map[string]string { return map[string]string{"seconds": n.InhibitDelay(ctx)} }, longEnough)
			if n.GaveUpOnLogind(ctx) {
				n.Inject(ctx, node.KubeletRestart())
			}
			r.Start(ctx, workload.New("critical").Class("system-cluster-critical").On(n.Name),
				workload.New("ordinary", workload.Hook(history.PreStop, 3*time.Second, workload.Pass)).On(n.Name))
		} else {
			n.Configure(ctx, node.KubeletSettings{ShutdownGracePeriod: "5s"})
		}
		n.CallOffShutdown(ctx, func() {
			during := r.Create(ctx, workload.New("during").On(n.Name))
			if n.Offers(ctx, history.Disposable) {
				during = append(during, r.Create(ctx, workload.New("critical-during").Class("system-node-critical").On(n.Name))...)
			}
			r.Await(ctx, until.Decided(during...))
			r.Await(ctx, until.Node(n.Name, "not Ready", func(s history.Node) bool { return s.Ready != v1.ConditionTrue }))
			if n.Offers(ctx, history.Disposable) { // Others may not read that lease.
				awaitRenewal(ctx, r)
			}
		})
		r.Await(ctx, until.Decided(r.Create(ctx, workload.New("after").On(n.Name))...))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		expectRejected := func(c *judge.Case, pod *history.Pod) {
			s := c.StateAt(pod, faults.Proven(c, h, node.Shutdown().Name).End)
			if c.ExpectNone(pod.Journal, "admitted", "Pod %q came during a shutdown, yet it ran", pod.Name) {
				c.Given(s.Terminal(), "the kubelet had not decided on pod %q", pod.Name)
				c.Expect(s.Status.Reason == "NodeShutdown", "wrong-reason", s, "Pod %q was rejected with the reason %q; expected NodeShutdown.", pod.Name, s.Status.Reason)
			}
		}
		j.EachPod([]string{"during"}, expectRejected)
		j.Case("critical-during", func(c *judge.Case) {
			c.Needs(history.Disposable)
			expectRejected(c, c.Pod("critical-during"))
		})
		j.Case(delayMark, func(c *judge.Case) {
			c.Needs(history.Disposable)
			found := c.Mark(delayMark)
			c.Expect(longEnough(found.Facts), "delay-not-raised", judge.At(found.At), "The kubelet's period is %d s, and logind would wait for %s s.", longPeriod, found.Facts["seconds"])
		})
		j.Case("critical-last", func(c *judge.Case) {
			c.Needs(history.Disposable)
			ordinary, terms := c.Pod("ordinary"), c.Pod("critical").Journal.Did(history.Term)
			if c.Expect(len(terms) > 0, "no-sigterm", c.Final(c.Pod("critical")), "Pod %q got no SIGTERM in the shutdown.", "critical") {
				c.Expect(len(ordinary.Journal.Before(terms[0].At).Did(history.Exit)) > 0, "signalled-early", terms[0], "Pod %q got SIGTERM before pod %q had stopped.", "critical", "ordinary")
				stopping.ExpectHookFirst(c, ordinary)
			}
		})
		j.Case("lease", func(c *judge.Case) {
			c.Needs(history.Disposable)
			found := c.Mark("renewed")
			c.Expect(found.Facts["now"] != found.Facts["was"], "lease-not-renewed", judge.At(found.At), "The node's lease has stood at %s since the shutdown began.", found.Facts["was"])
		})
		j.EachPod([]string{"after"}, func(c *judge.Case, pod *history.Pod) {
			final := c.Final(pod)
			if c.Expect(!final.Terminal(), "rejected", final, "The shutdown was called off, and pod %q was rejected with the reason %q.", pod.Name, final.Status.Reason) {
				c.Given(final.Ready(), "pod %q had not started by the end", pod.Name)
			}
		})
	},
})

const delayMark, longPeriod = "inhibit-delay", 25

func longEnough(facts map[string]string) bool {
	seconds, err := strconv.Atoi(facts["seconds"])
	return err == nil && seconds >= longPeriod
}

func awaitRenewal(ctx context.Context, r *framework.Run) {
	renewed := func() string {
		lease, err := r.Client.CoordinationV1().Leases(v1.NamespaceNodeLease).Get(ctx, r.Node().Name, metav1.GetOptions{})
		framework.Must(err)
		return lease.Spec.RenewTime.UTC().Format(time.RFC3339Nano)
	}
	was := renewed()
	r.Node().NoteWhen(ctx, "renewed", func() map[string]string { return map[string]string{"was": was, "now": renewed()} },
		func(facts map[string]string) bool { return facts["now"] != was })
}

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
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "termination.grace-period",
	Claim: "SIGTERM comes first, and SIGKILL neither before the grace period ends nor long after. " +
		"A deletion may give another period than the pod's own, and a second deletion may shorten it. Liveness probes stop meanwhile.",
	Since: 2,
}, framework.Spec{
	Name: "one-deletion", Workers: 1, Takes: 20 * time.Second, Waits: 10 * time.Second,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		pods := r.Start(ctx,
			workload.New("exits").On(n.Name).Grace(600),
			workload.New("own-period", workload.Lingers(), workload.HTTPProbe(history.LivenessProbe, workload.Pass), probedPatiently).On(n.Name).Grace(10),
			workload.New("longer-period", workload.Lingers()).On(n.Name).Grace(1),
			workload.New("shorter-period", workload.Lingers()).On(n.Name).Grace(40))
		r.Need(ctx, did(history.LivenessProbe, "own-period"))
		deleteAll(ctx, r, "exits", "own-period")
		r.DeleteWithGrace(ctx, "longer-period", 10)
		r.DeleteWithGrace(ctx, "shorter-period", 8)
		r.AwaitFor(ctx, 10*time.Second, until.Gone(pods...))
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"exits", "own-period", "longer-period", "shorter-period"}, stoppedBy(lifecycle.GracePeriod))
		j.Case("liveness", func(c *judge.Case) {
			journal := c.Pod("own-period").Journal
			terms := journal.Did(history.Term)
			c.Given(len(terms) > 0, "the container got no SIGTERM")
			// One may be under way, and the kubelet's worker may pick a tick that is due before its order to stop.
			later := journal.After(terms[0].At).Did(history.LivenessProbe)
			c.ExpectNone(later[min(len(later), 5):], "probed-while-stopping", "Pod %q went on getting its liveness probe after SIGTERM", "own-period")
		})
	},
}, framework.Spec{
	Name: "second-deletion", Workers: 1, Takes: 20 * time.Second, Waits: 14 * time.Second,
	Cause: func(ctx context.Context, r *framework.Run) {
		const pod = "shortened"
		n := r.Node()
		r.Start(ctx, workload.New(pod, workload.Lingers()).On(n.Name).Grace(600))
		r.Delete(ctx, pod)
		r.Need(ctx, did(history.Term, pod))
		r.DeleteWithGrace(ctx, pod, 2)
		r.Mark(ctx, "shortened")
		r.AwaitDue(ctx, func(p lifecycle.Pending) bool { return p.Rule == lifecycle.GracePeriod })
		if n.Alive(ctx, pod, workload.Main) {
			n.AskToExit(ctx, pod, workload.Main, 0)
		}
		r.Await(ctx, until.Gone(pod))
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"shortened"}, func(c *judge.Case, pod *history.Pod) {
			c.Mark("shortened")
			if c.Obeys(pod, lifecycle.GracePeriod) {
				c.Given(c.Final(pod).Deleted && len(pod.Journal.Did(history.Exit)) == 0, "SIGKILL had not ended the container by the end")
			}
		})
	},
})

// probedPatiently keeps a probe that comes before the container listens from stopping it.
func probedPatiently(c *v1.Container) { c.LivenessProbe.FailureThreshold = 100 }

package restart

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "restart.probes-run-while-terminating",
	Claim: "A terminating pod whose readiness probe fails turns unready while its container still runs.",
}, framework.Spec{
	Name: "lingering-container", Workers: 1,
	Cause: func(ctx context.Context, r *framework.Run) {
		const pod = "lingering"
		n := r.Node()
		r.Start(ctx, workload.New(pod, workload.Lingers(), workload.Probe(history.ReadinessProbe, workload.Pass)).On(n.Name))
		// The grace period outlasts the wait, so the container's death cannot satisfy it.
		framework.Must(r.Pods().Delete(ctx, pod, *metav1.NewDeleteOptions(600)))
		r.Need(ctx, until.Did(pod, workload.Main, history.Term, 1, history.Moment{}))
		r.Await(ctx, until.Pods("unready", func(s history.State) bool { return !s.Ready() }, pod))
		r.Mark(ctx, "waited")
		n.Exit(ctx, pod, workload.Main, 0)
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"lingering"}, func(c *judge.Case, pod *history.Pod) {
			waited := c.Mark("waited").At
			c.Given(len(pod.Journal.After(waited).Did(history.Exit)) == 1, "the container did not outlive the wait")
			if c.Obeys(pod, lifecycle.ProbesToTheEnd) {
				c.Given(!c.StateAt(pod, waited).Ready(), "the pod had not turned unready by the end of the wait")
			}
		})
	},
})

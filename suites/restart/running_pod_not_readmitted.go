package restart

import (
	"context"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/survival"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:       "restart.running-pod-not-readmitted",
	Claim:    "A running pod survives a kubelet restart although its node has lost the label that it selected.",
	Reach:    guarantee.WholeNode,
	Disputed: true,
}, framework.Spec{
	Name: "label-removed", Workers: 1,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		r.Start(ctx, workload.New("selective").On(n.Name).Selecting(n.Label(ctx)), workload.New("bystander").On(n.Name))
		n.Unlabel(ctx)
		n.Inject(ctx, node.KubeletRestart())
		n.Settle(ctx)
		// A rejection first empties the status, and gives its reason once the container has stopped, perhaps with no SIGTERM.
		r.Await(ctx, until.That("a pod that was stopped has ended", func(h *history.History) bool {
			pod := h.Pod("selective")
			_, emptied := pod.States.After(h.Faults[0].Begin).First(func(s history.State) bool { return len(s.Containers()) == 0 })
			return !emptied && len(pod.Journal.Did(history.Term)) == 0 || until.Terminal("selective").Met(h)
		}))
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"selective", "bystander"}, survival.Expect)
	},
})

package daemonset

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/daemonfit"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:           "daemonset.ignores-own-pods",
	Claim:        "With maxSurge 0, a rolling update goes through on a node that has room for only one daemon pod.",
	ControlPlane: true,
}, framework.Spec{
	Name: "rolling-update", Workers: 1,
	Cause: func(ctx context.Context, r *framework.Run) {
		createDaemon(ctx, r, workload.New("daemon", cpu.of(r.Node()), hostPort.of(r.Node())))
		r.Need(ctx, allRunning("daemon"))
		r.Mark(ctx, "running")
		update(ctx, r, "daemon")
		r.Await(ctx, each("updated", []string{"daemon"}, func(h *history.History, s history.State) bool {
			return updated(s) && running(h, s) && len(daemonPods(h, "daemon", h.Last)) == 1
		}))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.Case("room-for-one", func(c *judge.Case) {
			before := ask(c, h, "daemon", c.Mark("running").At)
			old := daemonPods(h, "daemon", before.at)
			c.Given(!daemonfit.Fit(before.daemon, before.node, old.Objects(), daemonfit.Today).Fits, "the node has room for two")
			c.Given(daemonfit.Fit(before.daemon, before.node, old.Objects(), daemonfit.Controller2016).Fits, "the old pod is not the daemon's own")

			ask(c, h, "daemon", h.Last).expect(c, h, true)
			for _, s := range daemonPods(h, "daemon", h.Last) {
				c.Expect(updated(s), "not-updated", s, "Pod %q is still of the old revision.", s.Name)
			}
			actions := h.Journal.Did(history.Start, history.Exit)
			for i := 1; i < len(actions); i++ {
				c.Expect(actions[i].Deed != actions[i-1].Deed, "surged", actions[i], "Pod %q started while pod %q still ran.", actions[i].Pod, actions[i-1].Pod)
			}
		})
	},
})

// update begins a rolling update with no surge.
func update(ctx context.Context, r *framework.Run, daemon string) {
	patch := `{"spec": {"template": {"metadata": {"annotations": {"revision": "new"}}},
		"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}}}`
	_, err := r.Client.AppsV1().DaemonSets(r.Namespace).Patch(ctx, daemon, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	framework.Must(err)
}

func updated(s history.State) bool {
	return s.Annotations["revision"] == "new"
}

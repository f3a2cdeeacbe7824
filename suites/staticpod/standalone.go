package staticpod

import (
	"context"
	"encoding/json"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "staticpod.standalone",
	Claim: "A kubelet that has no API server at all runs its static pods, and keeps them running and Ready through a restart. " +
		"Their init containers do not run again, even if the runtime's record of them was removed.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "kubelet-restart", Workers: 1, Takes: 20 * time.Second, Hazards: []guarantee.Hazard{guarantee.KubeletSettings}, Needs: history.Disposable,
	UnlessNode: framework.UnlessStaticPods,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		n.Configure(ctx, node.KubeletSettings{Standalone: true})
		pod := n.AddStaticPod(ctx, workload.New("alone", workload.HTTPProbe(history.ReadinessProbe, workload.Pass)).Init("init"))
		awaitReady := func(mark string, after history.Moment) bool {
			r.Await(ctx, until.Did(pod, workload.Main, history.ReadinessProbe, 3, after))
			return n.NoteWhen(ctx, mark, func() map[string]string { return listed(ctx, n) }, func(pods map[string]string) bool { return pods[pod] == "Ready" })
		}
		if awaitReady("started", history.Moment{}) {
			awaitReady("restarted", n.During(ctx, node.KubeletRestart(), func() { n.RemoveContainer(ctx, pod, "init") }))
		}
	},
	Judge: func(j *judge.Judge, h *history.History) {
		for _, step := range []string{"started", "restarted"} {
			j.Case(step, func(c *judge.Case) {
				// The model knows only pods that the API has shown.
				pod, found := h.Pod("alone-"+c.Fault().Node), c.Mark(step)
				c.Given(len(pod.States) == 0, "pod %q has a mirror, so its kubelet had an API server", pod.Name)
				c.Expect(found.Facts[pod.Name] == "Ready", "not-ready", judge.At(found.At), "The kubelet lists pod %q as %q.", pod.Name, found.Facts[pod.Name])
				c.ExpectNone(pod.Journal.Before(found.At).Where(func(e history.Entry) bool { return e.Run > 1 || e.Deed == history.Term }), "not-left-alone", "Pod %q was disturbed", pod.Name)
			})
		}
	},
})

// listed returns the outcome of each pod, by the kubelet's own list.
func listed(ctx context.Context, n *framework.Node) map[string]string {
	var list v1.PodList
	framework.Must(json.Unmarshal(n.Page(ctx, "/pods"), &list))
	outcomes := map[string]string{}
	for _, pod := range list.Items {
		outcomes[pod.Name] = history.State{Pod: &pod}.Outcome()
	}
	return outcomes
}

package lifecycle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "lifecycle.image-change",
	Claim: "A container or sidecar whose image is changed while the kubelet is down starts once more, with the new image. After a restart, the others run on.",
	Reach: guarantee.WholeNode, Since: 2,
}, changeImages(node.KubeletRestart(), nil), changeImages(node.PowerCut(), faults.CutsPower))

// changeImages has two pods, each named after the container whose image changes.
func changeImages(fault node.Fault, hazards []guarantee.Hazard) framework.Spec {
	lists := map[string]string{workload.Main: "containers", "sidecar": "initContainers"}
	pods := slices.Sorted(maps.Keys(lists))
	return framework.Spec{
		Name: fault.Name, Workers: 1, Takes: 15 * time.Second, Hazards: hazards,
		Cause: func(ctx context.Context, r *framework.Run) {
			n := r.Node()
			r.Start(ctx, workload.New(pods[0]).Sidecar("sidecar").On(n.Name), workload.New(pods[1]).Sidecar("sidecar").On(n.Name))
			var first history.State
			r.View(func(h *history.History) { first, _ = h.Pod(workload.Main).States.Last() })
			setImage := func(image string) {
				for pod, list := range lists {
					r.Patch(ctx, pod, fmt.Sprintf(`{"spec": {%q: [{"name": %q, "image": %q}]}}`, list, pod, image))
				}
			}
			await := func(restarts int) {
				r.Await(ctx, until.Running(pods[0], pods[0], restarts), until.Running(pods[1], pods[1], restarts), until.Ready(pods...))
				n.Settle(ctx)
				r.Mark(ctx, fmt.Sprint("change-", restarts))
			}
			// Its digest is a second name for the one image that the node is sure to have.
			n.During(ctx, fault, func() { setImage(first.Container(workload.Main).ImageID) })
			await(1)
			// No status tells the two names apart. But going back to the first restarts only a container that had the second.
			setImage(first.Spec.Containers[0].Image)
			await(2)
		},
		Judge: func(j *judge.Judge, _ *history.History) {
			j.EachPod(pods, func(c *judge.Case, pod *history.Pod) {
				c.Fault()
				c.Keeps(pod, lifecycle.NoUnexplained, lifecycle.RestartCount, lifecycle.InitOrder)
				for changes := 1; changes <= 2; changes++ {
					at := c.Mark(fmt.Sprint("change-", changes)).At
					starts := pod.Journal.Before(at).Starts(pod.Name)
					c.Expect(starts == changes+1, "image-not-followed", c.StateAt(pod, at), "Container %q has had %d images, and has started %d times.", pod.Name, changes+1, starts)
				}
			})
		},
	}
}

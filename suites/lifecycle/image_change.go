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
	ID: "lifecycle.image-change",
	Claim: "A container or sidecar whose image is changed while the kubelet is down starts once more, with the new image, whatever its restart policy. " +
		"After a restart, the others run on. A sidecar whose new image is missing waits, and holds up no other container's restart.",
	Reach: guarantee.WholeNode, Since: 2,
}, changeImages(node.KubeletRestart(), nil), changeImages(node.PowerCut(), faults.CutsPower))

// changeImages has two pods, each named after the container whose image changes.
func changeImages(fault node.Fault, hazards []guarantee.Hazard) framework.Spec {
	lists := map[string]string{workload.Main: "containers", sidecar: "initContainers"}
	pods, podsRunOn := slices.Sorted(maps.Keys(lists)), fault.Hazard != guarantee.PowerCut
	return framework.Spec{
		Name: fault.Name, Workers: 1, Takes: 15 * time.Second, Hazards: hazards,
		Cause: func(ctx context.Context, r *framework.Run) {
			n := r.Node()
			ofMain, ofSidecar := workload.New(pods[0]).Sidecar(sidecar).On(n.Name), workload.New(pods[1]).Sidecar(sidecar).On(n.Name)
			if podsRunOn {
				ofMain.Once()
				ofSidecar.Container("second") // It shows an older kubelet that the pod has been initialized.
			}
			r.Start(ctx, ofMain, ofSidecar)
			first := r.Latest(workload.Main)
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
			if await(2); podsRunOn {
				loseSidecarImage(ctx, r)
			}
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
			if podsRunOn {
				j.Case(imageMissing, func(c *judge.Case) { judgeMissingImage(c, c.Pod(sidecar)) })
			}
		},
	}
}

const imageMissing, sidecarsFollowSince = "image-missing", "1.32"

func lacksImage(s history.State) bool {
	waiting := s.Container(sidecar).State.Waiting
	return waiting != nil && slices.Contains(notPulled, waiting.Reason)
}

func loseSidecarImage(ctx context.Context, r *framework.Run) {
	if n := r.Node(); n.Kubelet().AtLeast(sidecarsFollowSince) && n.Offers(ctx, history.Disposable) {
		r.Patch(ctx, sidecar, fmt.Sprintf(`{"spec": {"initContainers": [{"name": %q, "image": %q}]}}`, sidecar, absentImage))
		if r.Await(ctx, until.Pods("waiting for its image", lacksImage, sidecar)) {
			n.Exit(ctx, sidecar, workload.Main, 1)
			r.Await(ctx, until.Did(sidecar, workload.Main, history.Start, 2, history.Moment{}))
		}
		r.Mark(ctx, imageMissing)
	}
}

func judgeMissingImage(c *judge.Case, pod *history.Pod) {
	if !c.Kubelet(c.Final(pod)).AtLeast(sidecarsFollowSince) {
		c.NotApplicable("a sidecar follows its image from " + sidecarsFollowSince)
	}
	c.Needs(history.Disposable)
	s := c.StateAt(pod, c.Mark(imageMissing).At)
	if c.Expect(slices.ContainsFunc(pod.States, lacksImage), "old-image-used", s, "The new image of container %q is missing, and it is %s.", sidecar, history.Describe(s.Container(sidecar).State)) {
		c.Expect(pod.Journal.Starts(workload.Main) > 1, "held-up-by-sidecar", s, "Container %q has exited, and is not restarted while a sidecar lacks its image.", workload.Main)
	}
}

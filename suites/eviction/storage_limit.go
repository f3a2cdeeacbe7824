package eviction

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
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "eviction.storage-limit",
	Claim: "A pod over the ephemeral-storage limit of one container or of them all, or over that of an emptyDir, is evicted, and stays so through faults. A pod within its limits is not.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 90 * time.Second, Waits: 60 * time.Second, Hazards: faults.CutsPower, Needs: history.StorageLimits,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		over := []*workload.Pod{limited(overVolume, inVolume, tooLittle, "1Gi").On(n.Name), limited(overPod, inVolume, "1Gi", tooLittle).On(n.Name)}
		if n.Offers(ctx, history.Disposable) { // Where images have a disk of their own, what a container writes does not count against it alone.
			over = append(over, limited(overContainer, "/fill", "1Gi", tooLittle).Container("roomy", workload.Requests(storage("1Mi")), workload.Limits(storage("1Gi"))).On(n.Name))
		}
		// Only its two containers' limits together are enough.
		fits := limited(within, inVolume, "20Mi", "15Mi").Container("second", workload.Requests(storage("1Mi")), workload.Limits(storage("15Mi")))
		pods := r.Start(ctx, append(over, fits.On(n.Name))...)
		for _, pod := range slices.Backward(pods) {
			n.Fill(ctx, pod, workload.Main, 16)
		}
		n.Inject(ctx, node.KubeletRestart())
		// A kubelet measures volumes only every minute or two.
		r.AwaitFor(ctx, 2*time.Minute, until.Terminal(pods[:len(over)]...))
		r.Mark(ctx, "measured")
		n.Flush(ctx)
		n.Inject(ctx, node.KubeletKill())
		n.Inject(ctx, node.RuntimeRestart())
		n.Flush(ctx)
		n.Inject(ctx, node.PowerCut())
		n.Settle(ctx)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		judgePod := func(c *judge.Case, pod *history.Pod) {
			faults.Proven(c, h, node.PowerCut().Name)
			measured, final := c.StateAt(pod, c.Mark("measured").At), c.Final(pod)
			c.Keeps(pod, lifecycle.TerminalIsFinal, lifecycle.RestartPolicy)
			if pod.Name == within {
				c.Expect(!final.Terminal(), "evicted", final, "Pod %q is within its limits, and is %s with the reason %q.", pod.Name, final.Status.Phase, final.Status.Reason)
			} else {
				c.Expect(measured.Terminal() && measured.Status.Reason == "Evicted", "not-evicted", measured,
					"Pod %q has long been over its limit, and is %s with the reason %q.", pod.Name, measured.Status.Phase, measured.Status.Reason)
			}
		}
		j.EachPod([]string{overVolume, overPod, within}, judgePod)
		j.Case(overContainer, func(c *judge.Case) {
			c.Needs(history.Disposable)
			judgePod(c, c.Pod(overContainer))
		})
	},
})

const (
	overVolume, overPod, overContainer, within = "over-volume-limit", "over-pod-limit", "over-container-limit", "within-limits"
	inVolume                                   = "/volumes/data/fill"
	// tooLittle is for the 16 MiB that each pod writes.
	tooLittle = "14Mi"
)

// limited describes a pod that fills a file, with limits on its second emptyDir and on all its storage.
func limited(name, file, ofVolume, ofPod string) *workload.Pod {
	return workload.New(name, workload.Fills(file), workload.Requests(storage("1Mi")), workload.Limits(storage(ofPod))).
		EmptyDir("unlimited", v1.StorageMediumDefault).EmptyDir("data", v1.StorageMediumDefault).
		With(func(p *v1.Pod) { p.Spec.Volumes[1].EmptyDir.SizeLimit = new(resource.MustParse(ofVolume)) })
}

func storage(size string) v1.ResourceList {
	return v1.ResourceList{v1.ResourceEphemeralStorage: resource.MustParse(size)}
}

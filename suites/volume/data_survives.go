// Package volume checks that what a pod has mounted outlasts faults.
package volume

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"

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
	ID: "volume.data-survives",
	Claim: "Data in an emptyDir or a local volume survives faults, also under a subPath. An emptyDir in memory survives all but a power cut. " +
		"An image volume is mounted again after one.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 35 * time.Second, Hazards: faults.CutsPower,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		pods := r.Start(ctx,
			workload.New("disk").EmptyDir("data", v1.StorageMediumDefault).On(n.Name),
			workload.New("memory").EmptyDir("data", v1.StorageMediumMemory).On(n.Name),
			workload.New("sub-path").EmptyDir("data", v1.StorageMediumDefault).On(n.Name).With(underSubPath))
		if n.Offers(ctx, history.Drivers) {
			n.AddLocalVolumes(ctx, "data")
			pods = append(pods, r.Create(ctx, workload.New("local").VolumeClaim("data").On(n.Name))...)
			n.NeedOfKubelet(ctx, until.Ready("local"))
		}
		for _, fault := range faults.Restarts() {
			n.Inject(ctx, fault)
			n.Settle(ctx)
		}
		// A running container keeps its own mount, so only a new one shows what the node has.
		for _, pod := range pods {
			n.Exit(ctx, pod, workload.Main, 1)
		}
		awaitRestarts(ctx, r, pods, 1)
		n.Inject(ctx, node.PowerCut())
		awaitRestarts(ctx, r, pods, 2)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		expectKept := func(c *judge.Case, pod *history.Pod) {
			if cut := faults.Proven(c, h, node.PowerCut().Name); c.Obeys(pod, lifecycle.EmptyDirKept, lifecycle.RestartPolicy) {
				looks := pod.Journal.Did(history.Volume).After(c.Fault().End)
				c.Given(len(looks.Before(cut.Begin)) > 0 && len(looks.After(cut.Begin)) > 0, "pod %q did not look for its data both before the power cut and after", pod.Name)
			}
		}
		j.EachPod([]string{"disk", "memory", "sub-path"}, expectKept)
		j.Case("local", func(c *judge.Case) {
			c.Needs(history.Drivers)
			expectKept(c, c.Pod("local"))
		})
	},
}, imageVolume)

func underSubPath(p *v1.Pod) {
	mounts := p.Spec.Containers[0].VolumeMounts
	mounts[len(mounts)-1].SubPath = "part"
}

func awaitRestarts(ctx context.Context, r *framework.Run, pods []string, restarts int) {
	var all []until.Condition
	for _, pod := range pods {
		all = append(all, until.Running(pod, workload.Main, restarts), until.Did(pod, workload.Main, history.Volume, restarts+1, history.Moment{}))
	}
	r.Await(ctx, all...)
}

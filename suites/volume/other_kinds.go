package volume

import (
	"context"
	"strings"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/witness/protocol"
	"github.com/podproof/podproof/suites/internal/calls"
)

// Each of these pods has a claim of its own name.
var localPods, blockPods = []string{"local", "force-local"}, []string{"block", "force-block"}

// otherKinds is the spec of volume.cleaned-up for volumes that the kubelet mounts itself, and for block volumes.
var otherKinds = framework.Spec{
	Name: "local-and-block", Workers: 1, Takes: 25 * time.Second, Needs: history.Drivers,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		n.AddLocalVolumes(ctx, localPods...)
		pods := r.Create(ctx, workload.New(localPods[0]).VolumeClaim(localPods[0]).On(n.Name), workload.New(localPods[1]).VolumeClaim(localPods[1]).On(n.Name))
		var blocks []string
		if n.Offers(ctx, history.BlockVolumes) {
			driver := n.AddCSIDriver(ctx)
			driver.AddBlockVolumes(ctx, blockPods...)
			blocks = startWithVolumes(ctx, r, driver, workload.New(blockPods[0]).BlockClaim(blockPods[0]).On(n.Name), workload.New(blockPods[1]).BlockClaim(blockPods[1]).On(n.Name))
		}
		n.NeedOfKubelet(ctx, until.Ready(pods...), looked(pods[0]), looked(pods[1]))
		pods = append(pods, blocks...)
		r.Note(ctx, "running", n.Traces(ctx, pods...))
		n.During(ctx, node.KubeletKill(), func() {
			for _, pod := range pods {
				if strings.HasPrefix(pod, "force-") {
					r.DeleteWithGrace(ctx, pod, 0)
				} else {
					r.Delete(ctx, pod)
				}
			}
		})
		r.Await(ctx, until.Gone(pods...), until.Called(protocol.Unstage, blocks...))
		n.NoteWhenCleanedUp(ctx, calls.Waited, pods...)
		r.Note(ctx, "files", map[string]string{localPods[0]: n.LocalFiles(ctx, localPods[0]), localPods[1]: n.LocalFiles(ctx, localPods[1])})
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod(localPods, func(c *judge.Case, pod *history.Pod) {
			c.Given(strings.Contains(c.Mark("running").Facts[pod.Name], "mount"), "the node had no mount of pod %q", pod.Name)
			expectNothingLeft(c, pod)
			c.Expect(c.Mark("files").Facts[pod.Name] != "", "data-lost", c.Final(pod), "Pod %q was deleted, and its local volume has been emptied.", pod.Name)
		})
		for _, name := range blockPods {
			j.Case(name, func(c *judge.Case) {
				c.Needs(history.BlockVolumes)
				expectNothingLeft(c, c.Pod(name))
				calls.ExpectUndone(c, h, c.Pod(name))
			})
		}
	},
}

package volume

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/witness/protocol"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/calls"
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "volume.csi-calls",
	Claim: "A CSI volume, of files or of blocks, is staged before it is published, unless it is inline. It stays published while its pod runs, and keeps its data, through faults and a restart of its driver. " +
		"That holds if its claim is being deleted, or if calls fail. It gets its attributes, options, secrets, read-only flag and its pod's fsGroup, and is expanded in use. " +
		"Once its pod has finished or gone it is unpublished, and then unstaged, and until then the node reports it in use.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 70 * time.Second, Hazards: faults.CutsPower, Needs: history.Drivers,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		driver := n.AddCSIDriver(ctx, "own", "shared")
		described := []*workload.Pod{
			workload.New("leaves").VolumeClaim("shared").On(n.Name),
			workload.New("stays").VolumeClaim("shared").On(n.Name).With(underSubPath),
			workload.New("alone", mountReadOnly(protocol.Inline), mountReadOnly(protocol.Guarded)).VolumeClaim("own").On(n.Name).With(func(p *v1.Pod) {
				p.Spec.Volumes = append(p.Spec.Volumes, v1.Volume{Name: protocol.Inline, VolumeSource: driver.Inline()}, v1.Volume{Name: protocol.Guarded, VolumeSource: driver.Guarded(ctx)})
			}),
		}
		claims := []string{"own", "shared", protocol.Guarded}
		if n.Offers(ctx, history.BlockVolumes) {
			driver.AddBlockVolumes(ctx, "block")
			described, claims = append(described, workload.New("block").BlockClaim("block").On(n.Name)), append(claims, "block")
		}
		pods := startWithVolumes(ctx, r, driver, described...)
		staying := pods[1:]
		for _, fault := range faults.Restarts() {
			n.Inject(ctx, fault)
			n.Settle(ctx)
		}
		if !driver.Restart(ctx) {
			return
		}
		r.Delete(ctx, "leaves")
		r.Await(ctx, until.Gone("leaves"))
		for _, pod := range staying {
			n.Exit(ctx, pod, workload.Main, 1)
		}
		awaitRestarts(ctx, r, staying, 1)
		driver.CutPower(ctx)
		awaitRestarts(ctx, r, staying, 2)
		for _, pod := range staying {
			r.Delete(ctx, pod)
		}
		r.Await(ctx, until.Gone(pods...), until.Called(protocol.Unstage, claims...))
		r.Mark(ctx, calls.Waited)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.Case("registered", func(c *judge.Case) { calls.ExpectRegistered(c, h, c.Mark(framework.DriverRestarted).At) })
		expectKept := func(c *judge.Case, pod *history.Pod) {
			if c.Keeps(pod, lifecycle.EmptyDirKept, lifecycle.RestartPolicy, lifecycle.NoUnexplained, lifecycle.Deletion) && calls.ExpectUndone(c, h, pod) {
				faults.Proven(c, h, node.RuntimeRestart().Name)
			}
		}
		j.EachPod([]string{"alone", "stays", "leaves"}, expectKept)
		j.Case("block", func(c *judge.Case) {
			c.Needs(history.BlockVolumes)
			expectKept(c, c.Pod("block"))
		})
		j.Case("in-use", func(c *judge.Case) {
			from, to := c.Fault().Begin, faults.Proven(c, h, node.PowerCut().Name).Begin
			first := c.Node(c.Fault().Node, from).At
			for _, s := range h.Nodes {
				if !s.At.Before(first) && s.At.Before(to) {
					c.Expect(slices.Contains(s.VolumesInUse, "own") && slices.Contains(s.VolumesInUse, "shared"), "not-in-use", judge.At(s.At),
						"The volumes own and shared are mounted, and the node reports %v in use.", s.VolumesInUse)
				}
			}
		})
		j.Case("power-cut", func(c *judge.Case) {
			cut, pod := faults.Proven(c, h, node.PowerCut().Name), c.Pod("stays")
			c.Expect(len(pod.Journal.After(cut.Begin).Did(history.Volume)) > 0, "not-mounted-again", c.StateAt(pod, c.Mark(calls.Waited).At),
				"Pod %q did not get its volume back after the power cut.", pod.Name)
		})
	},
}, framework.Spec{
	Name: "claim-deleted", Workers: 1, Takes: 25 * time.Second, Needs: history.Drivers,
	Cause: func(ctx context.Context, r *framework.Run) {
		const name = "claim-deleted"
		n := r.Node()
		startWithVolumes(ctx, r, n.AddCSIDriver(ctx, name), workload.New(name).VolumeClaim(name).On(n.Name))
		// It stays until its pod has gone.
		framework.Must(r.Client.CoreV1().PersistentVolumeClaims(r.Namespace).Delete(ctx, name, metav1.DeleteOptions{}))
		deleted := r.Mark(ctx, name)
		n.Inject(ctx, node.KubeletRestart())
		// A restarted kubelet either publishes the volume that it finds once more, or takes it away.
		r.Await(ctx, until.That("the kubelet has dealt with the volume", func(h *history.History) bool {
			return slices.ContainsFunc(h.Calls, func(c history.Call) bool { return deleted.Before(c.At) && c.Object == name })
		}))
		n.Flush(ctx)
		r.Delete(ctx, name)
		r.Await(ctx, until.Gone(name), until.Called(protocol.Unstage, name))
		r.Mark(ctx, calls.Waited)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{"claim-deleted"}, func(c *judge.Case, pod *history.Pod) {
			c.Fault()
			calls.ExpectUndone(c, h, pod)
		})
	},
}, refusedCalls, refusedAfterRestart, expansion)

func mountReadOnly(volume string) workload.Option {
	return func(c *v1.Container) {
		mount(volume)(c)
		c.VolumeMounts[len(c.VolumeMounts)-1].ReadOnly = true
	}
}

// startWithVolumes is Run.Start for pods that have all the claims of a driver between them.
func startWithVolumes(ctx context.Context, r *framework.Run, driver *framework.CSIDriver, pods ...*workload.Pod) []string {
	names := r.Create(ctx, pods...)
	driver.Attach(ctx)
	r.Node().NeedOfKubelet(ctx, until.Ready(names...))
	return names
}

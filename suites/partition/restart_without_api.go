package partition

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
	"github.com/podproof/podproof/suites/internal/calls"
	"github.com/podproof/podproof/suites/internal/faults"
)

// housekeeping covers several of the passes, two seconds apart, in which a kubelet ends the pods that it does not know.
const housekeeping = 8 * time.Second

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "partition.restart-without-api",
	Claim: "A kubelet that starts with no API server kills no running pod, and unmounts no volume. " +
		"It runs its static pods, also beside a CSI volume. A container that was replaced meanwhile does not get its predecessor's readiness.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "kubelet-restart", Workers: 1, Takes: 60 * time.Second, Waits: 30 * time.Second, Hazards: cutsOff, Needs: history.Partition,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		pods := r.Create(ctx, workload.New("plain").Init("init").Sidecar("sidecar").EmptyDir("data", v1.StorageMediumMemory).On(n.Name))
		// Only a pass could make a new container ready, and so long a threshold keeps a wrong readiness in sight.
		patient := func(c *v1.Container) { c.ReadinessProbe.FailureThreshold = 1000 }
		pods = append(pods, r.Create(ctx, workload.New("replaced", workload.HTTPProbe(history.ReadinessProbe, workload.Pass), patient).On(n.Name))...)
		var driver *framework.CSIDriver
		if n.Offers(ctx, history.Drivers) {
			driver = n.AddCSIDriver(ctx, "data")
			pods = append(pods, r.Create(ctx, workload.New("mounted").VolumeClaim("data").On(n.Name))...)
			driver.Attach(ctx)
		}
		old := n.AddStaticPods(ctx, probed("old"))
		r.Need(ctx, until.Ready(append(pods, old...)...))
		var added []string
		n.During(ctx, node.Partition(), func() {
			n.SetProbes(ctx, "replaced", workload.Main, workload.Fail, history.ReadinessProbe)
			n.Exit(ctx, "replaced", workload.Main, 1)
			r.Need(ctx, startedAgain("replaced"))
			// A new container gets its first probes at once, so two of them do not count.
			r.Need(ctx, until.Did("replaced", workload.Main, history.ReadinessProbe, int(lifecycle.Young.Seconds())+3, r.Mark(ctx, "replaced")))
			restarted := n.During(ctx, node.KubeletRestart(), func() { added = n.AddStaticPods(ctx, probed("new")) })
			alone := []until.Condition{until.That("the kubelet has had its time", func(*history.History) bool { return time.Since(restarted.Time) > housekeeping })}
			for _, pod := range append(old, added...) {
				alone = append(alone, probedFor(housekeeping, pod, restarted))
			}
			// It first waits for its requests to time out.
			r.AwaitFor(ctx, time.Minute, alone...)
			r.Mark(ctx, cutOff)
		})
		// It could not be registered meanwhile. A real driver's registrar exits then and starts again, and an older kubelet counts on that.
		if driver != nil {
			driver.Restart(ctx)
		}
		n.Settle(ctx)
		// A running container keeps its own mounts, so only a new one shows what the node has.
		r.Mark(ctx, "back")
		n.Exit(ctx, "plain", workload.Main, 1)
		r.Await(ctx, until.Running("plain", workload.Main, 1), until.Did("plain", workload.Main, history.Volume, 2, history.Moment{}))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{"plain"}, func(c *judge.Case, pod *history.Pod) {
			expectUntouched(c, h, pod)
			c.Obeys(pod, lifecycle.EmptyDirKept)
		})
		j.EachPod([]string{"replaced"}, func(c *judge.Case, pod *history.Pod) {
			c.Given(c.Final(pod).Container(workload.Main).RestartCount == 1, "the status of pod %q does not show its new container", pod.Name)
			c.Obeys(pod, lifecycle.ReadyIsEarned)
		})
		j.Case("mounted", func(c *judge.Case) {
			c.Needs(history.Drivers)
			expectUntouched(c, h, c.Pod("mounted"))
			calls.ExpectOrder(c, h, c.Pod("mounted"))
		})
		for _, name := range []string{"old", "new"} {
			j.Case(name+"-static", func(c *judge.Case) {
				c.Needs(history.StaticPods)
				restart := faults.Proven(c, h, node.KubeletRestart().Name)
				pod := h.Pod(name + "-" + restart.Node) // Its mirror may come only later.
				expectProbed(c, pod, restart.End, housekeeping)
				c.ExpectNone(pod.Journal.Did(history.Term, history.Exit), "stopped", "Static pod %q was stopped", pod.Name)
			})
		}
	},
})

func expectUntouched(c *judge.Case, h *history.History, pod *history.Pod) {
	restart := faults.Proven(c, h, node.KubeletRestart().Name)
	c.Keeps(pod, lifecycle.ContainersKept, lifecycle.NoUnexplained, lifecycle.InitRunsOnce)
	c.ExpectNone(pod.Journal.After(restart.Begin).Before(c.Mark("back").At).Did(history.Term, history.Exit, history.Start), "stopped", "Pod %q did not run on", pod.Name)
}

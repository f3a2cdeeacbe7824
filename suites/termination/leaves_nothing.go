package termination

import (
	"context"
	"strings"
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

var leavers = []string{"before-power-cut", "in-power-cut", "while-down", "undisturbed"}

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "termination.leaves-nothing",
	Claim: "Two garbage collections after a pod has gone, its node has nothing of it, also if it was deleted by force, or lost its manifest, during a fault. " +
		"A pod that has only finished keeps its folder, its container and its logs. After a power cut, a pod's host port moves to its new address, and the old one is free.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-way", Workers: 1, Takes: 90 * time.Second, Waits: time.Minute, Hazards: faults.CutsPower,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		var pods []*workload.Pod
		for i, name := range leavers {
			pods = append(pods, workload.New(name, workload.HostPort(31900+int32(i)), workload.Requests(modest)).Init("init").EmptyDir("data", v1.StorageMediumMemory).On(n.Name))
		}
		r.Create(ctx, workload.New(finished, workload.Runs(0)).Once().On(n.Name))
		mirrors := n.AddStaticPods(ctx, workload.New(static).EmptyDir("data", v1.StorageMediumMemory))
		all := append(r.Start(ctx, pods...), mirrors...)
		r.Need(ctx, until.Ready(mirrors...))
		r.Note(ctx, "running", n.Traces(ctx, all...))
		r.Need(ctx, until.Terminal(finished))
		old := r.Latest("undisturbed")
		r.Delete(ctx, "before-power-cut")
		r.Need(ctx, until.Gone("before-power-cut"))
		n.During(ctx, node.PowerCut(), func() { r.DeleteWithGrace(ctx, "in-power-cut", 0) })
		r.Need(ctx, until.Running("while-down", workload.Main, 1), until.Running("undisturbed", workload.Main, 1))
		if n.Offers(ctx, history.Disposable) { // Its network plugins are those whose traces podproof can find.
			r.Note(ctx, addresses, map[string]string{"old": n.TracesOfAddress(ctx, old), "new": n.TracesOfAddress(ctx, r.Latest("undisturbed"))})
		}
		n.During(ctx, node.KubeletKill(), func() {
			if r.DeleteWithGrace(ctx, "while-down", 0); len(mirrors) > 0 {
				n.RemoveStaticPod(ctx, static)
			}
		})
		n.Flush(ctx)
		r.Delete(ctx, "undisturbed")
		r.Need(ctx, until.Gone(all...))
		n.AwaitCollection(ctx, all...)
		r.Note(ctx, finished, n.Traces(ctx, finished))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		judgeLeaver := func(c *judge.Case, pod *history.Pod) {
			faults.Proven(c, h, node.KubeletKill().Name)
			had := c.Mark("running").Facts[pod.Name]
			c.Given(strings.HasPrefix(had, "cgroup folder mount") && strings.Contains(had, "container sandbox"), "pod %q showed only %q on the node while it ran", pod.Name, had)
			c.Note("Looked for: %s.", had)
			c.Obeys(pod, lifecycle.NothingLeaks)
		}
		j.EachPod(leavers, judgeLeaver)
		j.Case(static, func(c *judge.Case) { judgeLeaver(c, c.StaticPod(static)) })
		j.EachPod([]string{finished}, func(c *judge.Case, pod *history.Pod) {
			has := c.Mark(finished).Facts[finished]
			c.Expect(strings.Contains(has, "folder") && strings.Contains(has, "logs container"), "collected-too-soon", c.Final(pod), "Pod %q has finished and was not deleted, and the node has only these of it: %s.", finished, has)
		})
		j.Case(addresses, func(c *judge.Case) {
			c.Needs(history.Disposable)
			found := c.Mark(addresses)
			s := c.StateAt(c.Pod("undisturbed"), found.At)
			c.Expect(found.Facts["new"] == "address host-port", "host-port-unmapped", s, "Pod %q has a host port, and the node has only these for its address: %s.", s.Name, found.Facts["new"])
			c.Expect(found.Facts["old"] == "", "old-address-held", s, "Pod %q has a new address, and the node still has these for its old one: %s.", s.Name, found.Facts["old"])
		})
	},
})

const finished, static, addresses = "finished", "static", "addresses"

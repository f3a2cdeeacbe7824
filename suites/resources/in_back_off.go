package resources

import (
	"context"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/gates"
)

const crashing = "crashing"

// inBackOff gives more memory to a container that waits to be restarted, as a user does for one that has run out.
var inBackOff = framework.Spec{
	Name: "in-back-off", Workers: 1, Unless: gates.UnlessOn(resizeGate), UnlessNode: framework.UnlessKubelet(gates.UnlessOn(resizeGate)),
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		r.Create(ctx, workload.New(crashing, smallSize, workload.Runs(1, 1, workload.Waits)).On(n.Name))
		r.Need(ctx, until.Pods("down for the second time", func(s history.State) bool {
			k := s.Container(workload.Main)
			return k.RestartCount > 1 || k.RestartCount == 1 && k.State.Running == nil
		}, crashing))
		r.Mark(ctx, "asked")
		enlarge(ctx, r, crashing, "10m") // This also ends the back-off.
		r.Await(ctx, until.Running(crashing, workload.Main, 2), large.shownBy(crashing))
		r.Note(ctx, "resized", map[string]string{ofPod: podMemoryLimit(ctx, n, crashing)})
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{crashing}, func(c *judge.Case, pod *history.Pod) {
			c.Given(pod.Journal.Before(c.Mark("asked").At).Starts(workload.Main) == 2, "pod %q was not in its back-off when it was resized", pod.Name)
			found := c.Mark("resized")
			s, limit := c.StateAt(pod, found.At), found.Facts[ofPod]
			if c.Expect(large.shownIn(s), "not-resized", s, "Pod %q shows %+v; expected %+v.", pod.Name, sizeOf(s), large) &&
				c.Expect(limit != small.bytes(), "pod-cgroup-left-behind", s, "The container of pod %q has restarted with %s, and the pod's cgroup still has %s.", pod.Name, large.Limit, small.Limit) {
				c.Expect(limit == large.bytes(), "cgroup-differs", s, "The cgroup of all of pod %q limits memory to %q; expected %q.", pod.Name, limit, large.bytes())
			}
		})
	},
}

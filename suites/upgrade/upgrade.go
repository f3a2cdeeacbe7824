// Package upgrade checks pods that stay on a node while its kubelet is replaced, or given other feature gates.
package upgrade

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
)

var running = []string{"plain", "with-init", "with-everything"}

// oldNewOldNew starts pods under the kubelet that a first change makes, and then makes the change three times more.
func oldNewOldNew(change func(*framework.Node, context.Context)) func(context.Context, *framework.Run) {
	return func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		change(n, ctx)
		size := v1.ResourceList{v1.ResourceCPU: resource.MustParse("50m"), v1.ResourceMemory: resource.MustParse("64Mi")}
		r.Create(ctx, workload.New("finished", workload.Runs(0)).On(n.Name).Once())
		r.Start(ctx, workload.New("plain").On(n.Name), workload.New("with-init").Init("init").Sidecar("sidecar").On(n.Name),
			workload.New("with-everything", workload.Requests(size), workload.Limits(size), workload.Hook(history.PostStart, 0, workload.Pass)).
				EmptyDir("data", v1.StorageMediumMemory).On(n.Name))
		r.Need(ctx, until.Terminal("finished"))
		for range 3 {
			change(n, ctx)
			n.Flush(ctx)
			r.Await(ctx, until.Ready(running...))
			n.Resync(ctx)
		}
	}
}

func judgeChanges(change fault.Fault) judge.Func {
	return func(j *judge.Judge, h *history.History) {
		changes := slices.DeleteFunc(slices.Clone(h.Faults), func(f history.Fault) bool { return f.Name != change.Name || len(f.Proof) == 0 })
		j.EachPod(append(running, "finished"), func(c *judge.Case, pod *history.Pod) {
			c.Given(len(changes) == 4, "only %d of 4 changes are proven to have happened", len(changes))
			before, final := c.StateAt(pod, changes[1].Begin), c.Final(pod)
			c.Expect(final.Outcome() == before.Outcome(), "pod-changed", final, "Pod %q was %s, and is now %s.", pod.Name, before.Outcome(), final.Outcome())
			c.Keeps(pod, lifecycle.ContainersKept, lifecycle.NoUnexplained, lifecycle.RestartPolicy, lifecycle.InitRunsOnce, lifecycle.EmptyDirKept, lifecycle.EndedStaysEnded)
			if starts := pod.Journal.After(changes[1].Begin).Did(history.Start); len(starts) > 0 {
				c.Note("%d containers of pod %q were started again.", len(starts), pod.Name)
			}
		})
	}
}

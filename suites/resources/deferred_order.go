package resources

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/podorder"
)

// contenders ask for their resizes in this order, which is not that of their creation. The important one has to pass one and not be passed by two.
// Only one of them fits at a time.
var contenders = []string{"first", "important", "second", guaranteed}

var deferredOrder = framework.Spec{
	Name: "deferred-order", Workers: 1, Takes: 20 * time.Second, Unless: unlessMemoryFalls, UnlessNode: framework.UnlessKubelet(unlessMemoryFalls),
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		most := n.Most(v1.ResourceCPU)
		r.Start(ctx, workload.New(blocker, workload.Requests(most)).On(n.Name),
			smallPod("second").On(n.Name), smallPod("important").Class(r.PriorityClass(ctx, 1000)).On(n.Name), smallPod("first").On(n.Name),
			workload.New(guaranteed, func(k *v1.Container) { k.Resources = limits{MilliCPU: 100, MiB: 64}.resources(true) }).On(n.Name))
		waiting := resizedHere(ctx, r, contenders)
		for _, pod := range waiting {
			resources := fmt.Sprintf(`"requests": {"cpu": %q}`, most.Cpu())
			if pod == guaranteed {
				resources += fmt.Sprintf(`, "limits": {"cpu": %q}`, most.Cpu())
			}
			r.Patch(ctx, pod, fmt.Sprintf(`{"spec": {"containers": [{"name": %q, "resources": {%s}}]}}`, workload.Main, resources), "resize")
			r.Need(ctx, until.Pods("deferred", func(s history.State) bool { return sizeOf(s).Pending == v1.PodReasonDeferred }, pod))
			// A condition's time counts whole seconds.
			asked := time.Now()
			n.NoteWhen(ctx, pod, func() map[string]string { return nil }, func(map[string]string) bool { return time.Since(asked) >= time.Second })
		}
		r.Mark(ctx, "deferred")
		holder := blocker
		for len(waiting) > 1 {
			r.Delete(ctx, holder)
			var granted []until.Condition
			for _, pod := range waiting {
				granted = append(granted, until.Pods("resized", gotMore, pod))
			}
			if !r.Await(ctx, until.Any(granted...)) {
				return
			}
			r.View(func(h *history.History) {
				holder = waiting[slices.IndexFunc(granted, func(c until.Condition) bool { return c.Met(h) })]
			})
			waiting = slices.DeleteFunc(slices.Clone(waiting), func(pod string) bool { return pod == holder })
		}
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.Case("order", func(c *judge.Case) {
			noteLeftOut(c, h)
			var waiting []*v1.Pod
			for _, pod := range judgedHere(h, contenders) {
				waiting = append(waiting, c.StateAt(c.Pod(pod), c.Mark("deferred").At).Pod)
			}
			order, turn := podorder.DeferredResizes(waiting), history.Moment{}
			for _, pod := range order[:len(order)-1] {
				s, resized := c.Pod(pod).States.First(gotMore)
				if !c.Expect(resized && turn.Before(s.At), "wrong-order", c.Final(c.Pod(pod)), "Pod %q did not get its resize in its turn. The order is %v.", pod, order) {
					return
				}
				turn = s.At
			}
		})
	},
}

// gotMore reports whether a pod has been granted the CPU of its resize.
func gotMore(s history.State) bool {
	return s.Generation > 1 && s.Container(workload.Main).AllocatedResources[v1.ResourceCPU].Equal(*s.Spec.Containers[0].Resources.Requests.Cpu())
}

// Package eviction checks which pods a kubelet evicts, and in which order.
package eviction

import (
	"context"
	"strconv"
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
	"github.com/podproof/podproof/reference/podorder"
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "eviction.by-priority",
	Claim: "Under memory pressure, pods that use more than they request are evicted first, then those of lower priority, then those that use more. " +
		"Critical pods are never evicted.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "memory", Workers: 1, Takes: 50 * time.Second, Needs: history.SpareMemory,
	Hazards: []guarantee.Hazard{guarantee.Pressure, guarantee.Eviction, guarantee.KubeletSettings},
	Cause:   evictAll,
	Judge: func(j *judge.Judge, h *history.History) {
		j.Case("order", func(c *judge.Case) { judgeOrder(c, h) })
		j.Case(critical, func(c *judge.Case) {
			c.Needs(history.CriticalPods)
			if final := c.Final(c.Pod(critical)); c.Expect(!final.Terminal(), "critical-pod-evicted", final, "Pod %q is critical, and was evicted.", critical) {
				// Were it not critical, it would go before this one.
				c.Given(c.Final(c.Pod("within-request")).Terminal(), "the pressure did not last")
			}
		})
	},
})

const critical = "critical"

// users are in the order of their creation, which is neither that of their eviction nor its reverse.
var users = []struct {
	pod      string
	priority int32
	request  string
	fillsMiB int
}{{"important", 1000, "0", 60}, {"within-request", 0, "128Mi", 60}, {"small", 0, "0", 4}, {"large", 0, "0", 40}}

func evictAll(ctx context.Context, r *framework.Run) {
	n := r.Node()
	// The pods come first, so that the threshold allows for them.
	var pods []string
	for _, u := range users {
		requests := workload.Requests(v1.ResourceList{v1.ResourceMemory: resource.MustParse(u.request)})
		pods = append(pods, r.Create(ctx, workload.New(u.pod, requests).Class(r.PriorityClass(ctx, u.priority)).On(n.Name))...)
	}
	if n.Offers(ctx, history.CriticalPods) {
		r.Start(ctx, workload.New(critical).Class("system-node-critical").On(n.Name))
	}
	r.Need(ctx, until.Ready(pods...))
	threshold, takeMiB := n.MemoryThreshold(ctx)
	n.Configure(ctx, node.KubeletSettings{EvictionHard: map[string]string{"memory.available": strconv.FormatInt(threshold, 10)}})
	for _, u := range users {
		n.Fill(ctx, u.pod, workload.Main, u.fillsMiB)
	}
	for _, u := range users { // A pod with no figures is evicted first.
		n.AwaitPodMemoryUse(ctx, u.pod, int64(u.fillsMiB))
	}
	n.During(ctx, node.MemoryPressure(takeMiB), func() {
		// The kubelet looks every 10 s, and evicts one pod at a time.
		r.AwaitFor(ctx, time.Duration(len(pods))*10*time.Second, until.Terminal(pods...))
	})
}

func judgeOrder(c *judge.Case, h *history.History) {
	pressure := faults.Proven(c, h, node.MemoryPressure(0).Name)
	var uses []podorder.MemoryUse
	for _, u := range users {
		before := c.StateAt(c.Pod(u.pod), pressure.Begin)
		c.Given(!before.Terminal(), "pod %q had ended before the pressure", u.pod)
		uses = append(uses, podorder.MemoryUse{Pod: before.Pod, Bytes: int64(u.fillsMiB) << 20})
	}
	order := podorder.Eviction(uses)
	for i, name := range order[1:] {
		first, _ := c.Pod(order[i]).States.First(history.State.Terminal)
		if then, evicted := c.Pod(name).States.First(history.State.Terminal); evicted {
			c.Expect(first.Pod != nil && first.At.Before(then.At), "wrong-order", then, "Pod %q was evicted before pod %q. The order is %v.", name, order[i], order)
		}
	}
	for _, name := range order {
		c.Obeys(c.Pod(name), lifecycle.EvictionHasCause)
	}
}

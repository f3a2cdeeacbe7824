// Package scale checks a node that runs as many pods as it may.
package scale

import (
	"context"
	"fmt"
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
	"github.com/podproof/podproof/suites/internal/survival"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "scale.full-node",
	Claim: "On a node with 110 pods, a kubelet restart disturbs none and turns none unready, and after a power cut each starts exactly once more.",
	Reach: guarantee.WholeNode, AtScale: true,
}, fill(110), fill(11)) // A tenth of the work shows how the cost grows.

// perPod is allowed, beyond the usual, for each pod that has to start.
const perPod = 2 * time.Second

func fill(pods int) framework.Spec {
	return framework.Spec{
		Name: fmt.Sprintf("%d-pods", pods), Workers: 1, Takes: time.Duration(pods) * time.Second, Hazards: []guarantee.Hazard{guarantee.PowerCut},
		Cause: func(ctx context.Context, r *framework.Run) {
			n := r.Node()
			if room := n.Share(100, v1.ResourcePods); room.Pods().Value() < int64(pods) {
				framework.Must(fmt.Errorf("node %s has room for only %s pods", n.Name, room.Pods()))
			}
			var names []string
			var restarted []until.Condition
			for i := range pods - 1 {
				names = append(names, r.Create(ctx, workload.New(fmt.Sprintf("pod-%d", i)).On(n.Name))...)
				restarted = append(restarted, until.Running(names[i], workload.Main, 1))
			}
			r.Need(ctx, until.Ready(names...))
			// A stand-in fills the node for each fault, and then leaves its place to the sentinels.
			r.Start(ctx, workload.New("first-stand-in").On(n.Name).Once())
			n.Inject(ctx, node.KubeletRestart())
			n.Exit(ctx, "first-stand-in", workload.Main, 0)
			r.Need(ctx, until.Terminal("first-stand-in"))
			n.Settle(ctx)

			r.Start(ctx, workload.New("second-stand-in").On(n.Name).Once())
			r.Mark(ctx, "restarted")
			n.Inject(ctx, node.PowerCut())
			r.AwaitFor(ctx, time.Duration(pods)*perPod, append(restarted, until.Terminal("second-stand-in"))...)
			n.Settle(ctx)
		},
		Judge: func(j *judge.Judge, h *history.History) {
			j.Case("kubelet-restart", func(c *judge.Case) {
				for _, pod := range residents(c, h, pods) {
					// The starts that follow the power cut are for the next case.
					survival.Expect(c, &history.Pod{Name: pod.Name, States: pod.States, Journal: pod.Journal.Before(c.Mark("restarted").At)})
					c.Obeys(pod, lifecycle.ReadinessKept)
				}
			})
			j.Case("power-cut", func(c *judge.Case) {
				for _, pod := range residents(c, h, pods) {
					if c.Obeys(pod, lifecycle.RestartCount, lifecycle.RestartPolicy, lifecycle.ProbesTakeEffect) {
						c.Given(pod.Journal.After(c.Mark("restarted").At).Starts(workload.Main) == 1 && c.Final(pod).Ready(), "pod %q was not back by the end", pod.Name)
					}
				}
			})
		},
	}
}

func residents(c *judge.Case, h *history.History, pods int) (found []*history.Pod) {
	for _, pod := range h.Pods {
		if strings.HasPrefix(pod.Name, "pod-") {
			found = append(found, pod)
		}
	}
	c.Given(len(found) >= pods-1 && len(h.Faults) == 2, "%d pods went through %d faults", len(found), len(h.Faults))
	return found
}

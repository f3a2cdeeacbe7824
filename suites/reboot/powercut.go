// Package reboot checks how pods come back after their node loses power.
package reboot

import (
	"context"
	"slices"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

var cutsPower = []guarantee.Hazard{guarantee.PowerCut}

// held makes an init container pass at once the first time, and wait to be
// told after the power cut. The spec then decides how long each stage lasts.
var held = workload.Runs(0, workload.Waits)

// sinceCut returns a pod's journal from the power cut on, given that the cut
// gave its containers no warning.
func sinceCut(c *judge.Case, pod *history.Pod) history.Journal {
	cut := c.Fault()
	warned := slices.ContainsFunc(pod.Journal.After(cut.Begin).Before(cut.End), func(e history.Entry) bool { return e.Deed == history.Term })
	c.Given(!warned, "pod %q got SIGTERM from the power cut", pod.Name)
	return pod.Journal.After(cut.Begin)
}

// release lets a held init container finish, once the kubelet has had time to
// do anything wrong while it runs. It is not an error if it never ran again.
func release(ctx context.Context, r *framework.Run, cut history.Moment, container string, pods ...string) {
	var running []string
	for _, pod := range pods {
		if r.Await(ctx, until.Did(pod, container, history.Start, 1, cut)) {
			running = append(running, pod)
		}
	}
	r.Node().Settle(ctx)
	for _, pod := range running {
		r.Node().Exit(ctx, pod, container, 0)
	}
}

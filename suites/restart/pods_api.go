package restart

import (
	"context"
	"fmt"
	"maps"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "restart.pods-api",
	Claim: "From its first answer on, the Pods API of a restarted kubelet has a running pod as Running. " +
		"It then shows that pod Ready, and what happened to the others while the kubelet was down.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "kubelet-restart", Workers: 1, Unless: unlessPodsAPI, UnlessNode: framework.UnlessKubelet(unlessPodsAPI), Takes: 10 * time.Second,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		r.Start(ctx, workload.New("kept").On(n.Name), workload.New("finished").On(n.Name).Once(), workload.New("deleted").On(n.Name))
		n.During(ctx, node.KubeletRestart(), func() {
			n.Exit(ctx, "finished", workload.Main, 0)
			r.Delete(ctx, "deleted")
		})
		answered := false
		n.NoteWhen(ctx, lastAnswer, func() map[string]string {
			pods, err := n.KubeletPods(ctx)
			if err != nil {
				return map[string]string{"error": err.Error()}
			}
			phases, shown := map[string]string{}, map[string]string{}
			for _, pod := range pods {
				phases[pod.Name], shown[pod.Name] = string(pod.Status.Phase), phaseAndReadiness(pod.Status.Phase, history.State{Pod: &pod}.Ready())
			}
			if !answered {
				answered = true
				r.Note(ctx, firstAnswer, phases)
			}
			return shown
		}, func(shown map[string]string) bool { return maps.Equal(shown, caughtUp) })
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{"kept"}, func(c *judge.Case, pod *history.Pod) {
			c.Fault()
			last := c.Mark(lastAnswer)
			c.Expect(maps.Equal(last.Facts, caughtUp), "pods-api-differs", c.StateAt(pod, last.At), "The Pods API says %v; expected %v.", last.Facts, caughtUp)
			if first, answered := h.Mark(firstAnswer); answered {
				c.Expect(first.Facts[pod.Name] == string(v1.PodRunning), "pods-api-went-back", c.StateAt(pod, first.At),
					"Pod %q ran on, and the first answer of the Pods API has it as %q.", pod.Name, first.Facts[pod.Name])
			}
		})
	},
})

const firstAnswer, lastAnswer = "first-answer", "last-answer"

var caughtUp = map[string]string{"kept": phaseAndReadiness(v1.PodRunning, true), "finished": phaseAndReadiness(v1.PodSucceeded, false)}

func phaseAndReadiness(phase v1.PodPhase, ready bool) string {
	return fmt.Sprintf("%s,Ready=%t", phase, ready)
}

func unlessPodsAPI(c history.Component) string {
	if on, listed := c.Gates["PodsAPI"]; !c.AtLeast("1.37") || listed && !on {
		return "it needs PodsAPI, which is on from 1.37"
	}
	return ""
}

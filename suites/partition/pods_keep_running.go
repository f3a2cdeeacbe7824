// Package partition checks a node that is cut off from the API server.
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
	"github.com/podproof/podproof/suites/internal/survival"
)

var cutsOff = []guarantee.Hazard{guarantee.Partition}

// cutOff names the mark that a spec makes as the last thing in its partition.
const cutOff = "cut-off"

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "partition.pods-keep-running",
	Claim: "Cut off from the API server, pods run on, and are probed and restarted. " +
		"Afterwards their status catches up, what was created meanwhile starts, and what was deleted ends.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "cut-and-healed", Workers: 1, Takes: 50 * time.Second, Waits: 25 * time.Second, Hazards: cutsOff, Needs: history.Partition,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		r.Start(ctx, probed("steady").On(n.Name), workload.New("crashes").On(n.Name), probed("unhealthy").On(n.Name),
			workload.New("finishes").On(n.Name).Once(), workload.New("deleted").On(n.Name))
		n.During(ctx, node.Partition(), func() {
			r.Delete(ctx, "deleted")
			r.Create(ctx, workload.New("created").On(n.Name))
			n.Exit(ctx, "crashes", workload.Main, 3)
			n.Exit(ctx, "finishes", workload.Main, 0)
			n.SetProbes(ctx, "unhealthy", workload.Main, workload.Fail, history.LivenessProbe)
			r.Await(ctx, until.Did("unhealthy", workload.Main, history.Term, 1, history.Moment{}))
			n.SetProbes(ctx, "unhealthy", workload.Main, workload.Pass, history.LivenessProbe)
			// By then the kubelet has had a request time out, and knows that it is alone.
			r.Await(ctx, startedAgain("crashes"), startedAgain("unhealthy"), probedFor(requestTimeout, "steady", r.Mark(ctx, "changed")))
			r.Mark(ctx, cutOff)
		})
		n.Flush(ctx)
		r.Await(ctx, until.Running("crashes", workload.Main, 1), until.Running("unhealthy", workload.Main, 1), until.Terminal("finishes"), until.Gone("deleted"), until.Ready("created"))
		n.Settle(ctx)
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"steady"}, func(c *judge.Case, pod *history.Pod) {
			expectProbed(c, pod, c.Mark("changed").At, requestTimeout)
			survival.Expect(c, pod)
		})
		j.EachPod([]string{"crashes", "unhealthy"}, func(c *judge.Case, pod *history.Pod) {
			alone, final := c.Mark(cutOff), c.Final(pod)
			c.Expect(pod.Journal.Before(alone.At).Starts(workload.Main) > 1, "not-restarted", c.StateAt(pod, alone.At), "Pod %q was not restarted while its node was cut off.", pod.Name)
			c.Expect(final.Container(workload.Main).RestartCount > 0, "status-behind", final, "The status of pod %q does not show its restart.", pod.Name)
			c.Keeps(pod, lifecycle.StatusIsTrue, lifecycle.RestartCount, lifecycle.NoUnexplained)
		})
		j.EachPod([]string{"finishes", "deleted", "created"}, func(c *judge.Case, pod *history.Pod) {
			name, want := pod.Name, map[string]string{"finishes": "Succeeded", "deleted": "gone", "created": "Ready"}[pod.Name]
			alone, final := c.StateAt(pod, c.Mark(cutOff).At), c.Final(pod)
			c.Given(alone.Outcome() != want, "pod %q was %s while its node should have been cut off", name, want)
			c.Expect(final.Outcome() == want, "status-behind", final, "The node is back, and pod %q is %s; expected %s.", name, final.Outcome(), want)
			c.Keeps(pod, lifecycle.StatusIsTrue, lifecycle.RestartPolicy, lifecycle.Deletion)
		})
	},
})

// requestTimeout is how long a kubelet waits for the API server to take its lease.
const requestTimeout = 10 * time.Second

// probed describes a pod whose liveness probe runs each second.
func probed(name string) *workload.Pod {
	return workload.New(name, workload.HTTPProbe(history.LivenessProbe, workload.Pass), func(c *v1.Container) { c.LivenessProbe.FailureThreshold = 5 })
}

func startedAgain(pod string) until.Condition {
	return until.Did(pod, workload.Main, history.Start, 2, history.Moment{})
}

func probedFor(long time.Duration, pod string, after history.Moment) until.Condition {
	return until.Did(pod, workload.Main, history.LivenessProbe, int(long.Seconds()), after)
}

func expectProbed(c *judge.Case, pod *history.Pod, after history.Moment, long time.Duration) {
	end := c.Mark(cutOff).At
	probes := len(pod.Journal.After(after).Before(end).Did(history.LivenessProbe))
	c.Expect(probes >= int(long.Seconds()), "not-probed", judge.At(end), "Pod %q was probed only %d times while its node was cut off.", pod.Name, probes)
}

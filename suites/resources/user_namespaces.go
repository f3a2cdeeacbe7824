package resources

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
	"github.com/podproof/podproof/suites/internal/faults"
	"github.com/podproof/podproof/suites/internal/gates"
)

// mappedPods are made before and after a kubelet restart.
var mappedPods = []string{"earlier", "later"}

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "resources.user-namespaces",
	Claim: "A pod in a user namespace has a range of the node's IDs to itself, and has the same range after a power cut.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 20 * time.Second, Hazards: faults.CutsPower, Unless: gates.UnlessOn("UserNamespacesSupport"),
	Needs: history.VirtualMachine, // Such a pod cannot mount /proc in a container that has parts of it read-only.
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		r.Need(ctx, runs(0, r.Create(ctx, inUserNamespace(mappedPods[0]).On(n.Name))...))
		n.Inject(ctx, node.KubeletKill())
		r.Need(ctx, runs(0, r.Create(ctx, inUserNamespace(mappedPods[1]).On(n.Name))...))
		noteRanges(ctx, r, "before")
		n.Inject(ctx, node.PowerCut())
		r.Await(ctx, runs(1, mappedPods...))
		noteRanges(ctx, r, "after")
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod(mappedPods, func(c *judge.Case, pod *history.Pod) {
			before, after := c.Mark("before"), c.Mark("after")
			had, s := before.Facts[pod.Name], c.StateAt(pod, before.At)
			var first, count int64
			_, err := fmt.Sscanf(had, "0 %d %d", &first, &count)
			c.Given(err == nil, "the range of pod %q could not be read: %s", pod.Name, had)
			c.Expect(first > 0, "host-users", s, "Root in pod %q is root on the node.", pod.Name)
			c.Expect(before.Facts[mappedPods[0]] != before.Facts[mappedPods[1]], "range-shared", s, "Both pods have the range %q.", had)
			c.Expect(after.Facts[pod.Name] == had, "range-changed", c.StateAt(pod, after.At), "Pod %q had the range %q, and after the power cut has %q.", pod.Name, had, after.Facts[pod.Name])
		})
	},
})

// inUserNamespace describes a pod that keeps no journal, which it could not write.
func inUserNamespace(name string) *workload.Pod {
	pod := &v1.Pod{Spec: v1.PodSpec{
		HostUsers: new(false), AutomountServiceAccountToken: new(false), TerminationGracePeriodSeconds: new(int64(1)),
		Containers: []v1.Container{{Name: workload.Main, Command: []string{"sleep", "3600"}}},
	}}
	pod.Name = name
	return workload.From(pod)
}

// runs is until.Running for pods that keep no journal.
func runs(restarts int32, pods ...string) until.Condition {
	return until.Pods(fmt.Sprintf("running after %d restarts", restarts), func(s history.State) bool {
		c := s.Container(workload.Main)
		return c.State.Running != nil && c.RestartCount >= restarts
	}, pods...)
}

func noteRanges(ctx context.Context, r *framework.Run, mark string) {
	ranges := map[string]string{}
	for _, pod := range mappedPods {
		ranges[pod] = strings.Join(strings.Fields(framework.Fact(r.Exec(ctx, pod, workload.Main, "cat", "/proc/self/uid_map"))), " ")
	}
	r.Note(ctx, mark, ranges)
}

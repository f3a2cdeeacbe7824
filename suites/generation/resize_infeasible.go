package generation

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "generation.resize-infeasible",
	Claim: "A resize that can never fit the node is refused, or is PodResizePending with Infeasible and its generation. " +
		"The container keeps what it had, and a later resize that fits is done.",
	Since: 2,
}, framework.Spec{
	Name: "beyond-the-node", Workers: 1, Unless: unlessTracked, Cause: resizeBeyondNode,
	Judge: func(j *judge.Judge, _ *history.History) {
		j.Case("too-big", func(c *judge.Case) {
			pod, asked := c.Pod(resized), c.Mark("asked")
			if asked.Facts["refusal"] != "" {
				c.Note("The API server refused it: %s", asked.Facts["refusal"])
			} else {
				w := judgeResize(c, pod, v1.PodResizePending)
				reason := w.after.Condition(v1.PodResizePending).Reason
				c.Expect(reason == v1.PodReasonInfeasible, "wrong-reason", w.after, "PodResizePending has reason %q; expected Infeasible.", reason)
			}
			expectCPU(c, c.StateAt(pod, asked.At), firstCPU)
		})
		j.Case("fits", func(c *judge.Case) {
			c.Mark("resized")
			final := c.Final(c.Pod(resized))
			c.Expect(!has(v1.PodResizePending)(final), "still-pending", final, "Pod %q asks for what fits, and still has PodResizePending.", resized)
			expectCPU(c, final, laterCPU)
		})
	},
})

const firstCPU, laterCPU = "10m", "20m"

func resizeBeyondNode(ctx context.Context, r *framework.Run) {
	n := r.Node()
	startAt(ctx, r, workload.New(resized, workload.Requests(v1.ResourceList{v1.ResourceCPU: resource.MustParse(firstCPU)})).On(n.Name), 3)
	const tooBig = `{"spec": {"containers": [{"name": "` + workload.Main + `", "resources": {"requests": {"cpu": "100000"}}}]}}`
	_, err := r.Pods().Patch(ctx, resized, types.StrategicMergePatchType, []byte(tooBig), metav1.PatchOptions{}, "resize")
	facts := map[string]string{}
	if apierrors.HasStatusCause(err, "NodeCapacity") {
		facts["refusal"] = err.Error()
	} else {
		framework.Must(err)
		r.Await(ctx, until.Pods("resize pending", has(v1.PodResizePending), resized))
	}
	n.Flush(ctx)
	r.Note(ctx, "asked", facts)

	resize(ctx, r, fmt.Sprintf(`{"requests": {"cpu": %q}}`, laterCPU))
	r.Await(ctx, until.Pods("resized", func(s history.State) bool { return allocatedCPU(s) == laterCPU && !has(v1.PodResizePending)(s) }, resized))
}

func allocatedCPU(s history.State) string {
	return new(s.Container(workload.Main).AllocatedResources[v1.ResourceCPU]).String()
}

func expectCPU(c *judge.Case, s history.State, want string) {
	c.Expect(allocatedCPU(s) == want, "wrong-allocation", s, "Pod %q is allocated %s of CPU; expected %s.", s.Name, allocatedCPU(s), want)
}

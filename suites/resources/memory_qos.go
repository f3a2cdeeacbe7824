package resources

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
)

const throttled = "throttled"

// memoryQoS is memory.high and memory.low at each mark. The factor is a half, and the resize asks for 32 MiB of a limit of 96.
var memoryQoS = map[string]string{"by-default": "max 0", "resized": fmt.Sprint(64<<20, 32<<20)}

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "resources.memory-qos",
	Claim: "By default a container's memory is neither throttled nor protected. " +
		"A kubelet that is restarted with a throttling factor and tiered reservation keeps the container, and applies both at its next resize.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "new-settings", Workers: 1, Takes: 20 * time.Second, Hazards: []guarantee.Hazard{guarantee.KubeletSettings}, Needs: history.CgroupV2,
	Unless: func(apiServer history.Component) string {
		if !apiServer.AtLeast("1.37") || !apiServer.Gates["MemoryQoS"] {
			return "it needs MemoryQoS, which is on from 1.37"
		}
		return ""
	},
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		memory := func(size string) v1.ResourceList { return v1.ResourceList{v1.ResourceMemory: resource.MustParse(size)} }
		r.Start(ctx, workload.New(throttled, workload.Requests(memory("16Mi")), workload.Limits(memory("64Mi"))).On(n.Name))
		noteMemoryQoS(ctx, r, "by-default")
		n.Configure(ctx, node.KubeletSettings{Fields: json.RawMessage(`{"memoryThrottlingFactor": 0.5, "memoryReservationPolicy": "TieredReservation"}`)})
		const resize = `{"spec": {"containers": [{"name": "main", "resources": {"requests": {"memory": "32Mi"}, "limits": {"memory": "96Mi"}}}]}}`
		r.Patch(ctx, throttled, resize, "resize")
		noteMemoryQoS(ctx, r, "resized")
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		for _, mark := range []string{"by-default", "resized"} {
			j.Case(mark, func(c *judge.Case) {
				pod, found := c.Pod(throttled), c.Mark(mark)
				c.Expect(found.Facts[throttled] == memoryQoS[mark], "wrong-qos", c.StateAt(pod, found.At),
					"Pod %q has %q as its memory.high and memory.low; expected %q.", pod.Name, found.Facts[throttled], memoryQoS[mark])
				c.Keeps(pod, lifecycle.ContainersKept, lifecycle.NoUnexplained)
			})
		}
	},
})

func noteMemoryQoS(ctx context.Context, r *framework.Run, mark string) {
	r.Node().NoteWhen(ctx, mark, func() map[string]string {
		read := framework.Fact(r.Exec(ctx, throttled, workload.Main, "cat", "/sys/fs/cgroup/memory.high", "/sys/fs/cgroup/memory.low"))
		return map[string]string{throttled: strings.Join(strings.Fields(read), " ")}
	}, func(found map[string]string) bool { return found[throttled] == memoryQoS[mark] })
}

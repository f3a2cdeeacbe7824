package nodesetup

import (
	"context"
	"fmt"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	statsapi "k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

const (
	hugePages, hugePageGate    = v1.ResourceHugePagesPrefix + "2Mi", "HugepageAwareEviction"
	hugeBytes, hugeBytesOfUser = 64 << 20, 16 << 20
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "nodesetup.huge-pages",
	Claim: "A restarted kubelet offers the huge pages that have been set aside, and limits a container to those that it asks for. " +
		"It leaves them out of the available memory, unless " + hugePageGate + " is off.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "kubelet-restart", Workers: 1, Takes: 30 * time.Second, Hazards: []guarantee.Hazard{guarantee.KubeletSettings}, Needs: history.VirtualMachine,
	Cause: setAsideHugePages,
	Judge: func(j *judge.Judge, h *history.History) {
		j.Case("offered", func(c *judge.Case) {
			at := c.Mark("offered").At
			offered := hugeBytesOf(c.Node(c.Fault().Node, at))
			c.Expect(offered == hugeBytes, "not-offered", judge.At(at), "The node has %d bytes in huge pages, and offers %d.", hugeBytes, offered)
		})
		j.Case("limit", func(c *judge.Case) {
			found := c.Mark("limit")
			c.Expect(found.Facts["limit"] == fmt.Sprint(hugeBytesOfUser), "wrong-limit", c.StateAt(c.Pod("user"), found.At),
				"A container asked for %d bytes in huge pages, and its limit is %s.", hugeBytesOfUser, found.Facts["limit"])
		})
		for _, gate := range []struct {
			mark    string
			leftOut int
		}{{"gate-on", hugeBytes}, {"gate-off", 0}} {
			j.Case(gate.mark, func(c *judge.Case) {
				if !leavesOutHugePages(h) {
					c.NotApplicable("the kubelet does not have " + hugePageGate + " on")
				}
				found := c.Mark(gate.mark)
				c.Expect(found.Facts["left-out"] == fmt.Sprint(gate.leftOut), "wrong-available-memory", judge.At(found.At),
					"The kubelet leaves %s bytes out of the available memory; expected %d.", found.Facts["left-out"], gate.leftOut)
			})
		}
	},
})

func hugeBytesOf(s history.Node) int64 { return s.Allocatable.Name(hugePages, "").Value() }

func leavesOutHugePages(h *history.History) bool { return h.Kubelets[0].Gates[hugePageGate] }

func setAsideHugePages(ctx context.Context, r *framework.Run) {
	n := r.Node()
	n.ReserveHugePages(ctx, hugeBytes>>21)
	n.Inject(ctx, node.KubeletRestart())
	offered := r.Await(ctx, until.Node(n.Name, "offers huge pages", func(s history.Node) bool { return hugeBytesOf(s) == hugeBytes }))
	if r.Mark(ctx, "offered"); !offered {
		return
	}
	n.Flush(ctx) // The kubelet goes by its own copy of the node.
	r.Start(ctx, workload.New("user", workload.Limits(v1.ResourceList{hugePages: *resource.NewQuantity(hugeBytesOfUser, resource.BinarySI), v1.ResourceMemory: resource.MustParse("64Mi")})).On(n.Name))
	r.Note(ctx, "limit", map[string]string{"limit": strings.TrimSpace(framework.Fact(r.Exec(ctx, "user", workload.Main, "cat", "/sys/fs/cgroup/hugetlb.2MB.max")))})
	var aware bool
	if r.View(func(h *history.History) { aware = leavesOutHugePages(h) }); aware {
		noteLeftOut(ctx, r, "gate-on")
		n.Configure(ctx, node.KubeletSettings{FeatureGates: map[string]bool{hugePageGate: false}})
		noteLeftOut(ctx, r, "gate-off")
	}
}

// noteLeftOut notes how much of the node's memory the kubelet counts as neither available nor in use.
func noteLeftOut(ctx context.Context, r *framework.Run, mark string) {
	memory := r.Node().AwaitStats(ctx, "its memory", func(s statsapi.Summary) bool {
		return s.Node.Memory != nil && s.Node.Memory.AvailableBytes != nil && s.Node.Memory.WorkingSetBytes != nil
	}).Node.Memory
	counted := int64(*memory.AvailableBytes + *memory.WorkingSetBytes)
	r.Note(ctx, mark, map[string]string{"left-out": fmt.Sprint(r.Node().Object(ctx).Status.Capacity.Memory().Value() - counted)})
}

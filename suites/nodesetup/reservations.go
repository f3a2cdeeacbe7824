package nodesetup

import (
	"context"
	"os"
	"strconv"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
)

const reservedBytes = 512 << 20

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "nodesetup.reservations-enforced",
	Claim: "The cgroup of all pods is limited to the node's memory less what is reserved. A restarted kubelet puts back a limit that was changed from outside.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "kubelet-restart", Workers: 1, Takes: 15 * time.Second, Hazards: []guarantee.Hazard{guarantee.KubeletSettings}, Needs: history.Disposable,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		n.Configure(ctx, node.KubeletSettings{KubeReserved: map[string]string{"memory": strconv.Itoa(reservedBytes)}})
		want := n.Object(ctx).Status.Capacity.Memory().Value() - reservedBytes
		want -= want % int64(os.Getpagesize())
		await := func(name string) {
			n.NoteWhen(ctx, name, func() map[string]string {
				return map[string]string{"want": strconv.FormatInt(want, 10), "limit": n.PodsMemoryLimit(ctx)}
			}, func(facts map[string]string) bool { return facts["limit"] == facts["want"] })
		}
		await("configured")
		n.During(ctx, node.KubeletRestart(), func() { n.SetPodsMemoryLimit(ctx, strconv.FormatInt(want-reservedBytes, 10)) })
		await("restarted")
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		for _, step := range []string{"configured", "restarted"} {
			j.Case(step, func(c *judge.Case) {
				c.Fault()
				found := c.Mark(step)
				c.Expect(found.Facts["limit"] == found.Facts["want"], "wrong-limit", judge.At(found.At), "All pods may use %s bytes; expected %s.", found.Facts["limit"], found.Facts["want"])
			})
		}
	},
})

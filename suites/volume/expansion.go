package volume

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/witness/protocol"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/calls"
)

// grows names a pod and its claim, and sizes are what that grows to: first under a running kubelet, and then while it is down.
const grows, fsGroup = "grows", 1003

var sizes = []string{"2Mi", "3Mi"}

var expansion = framework.Spec{
	Name: "expanded", Workers: 1, Takes: 25 * time.Second, Waits: statusPeriod, Needs: history.Disposable, Uncertified: true,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		driver := n.AddCSIDriver(ctx, grows)
		startWithVolumes(ctx, r, driver, workload.New(grows).VolumeClaim(grows).Once().On(n.Name).With(func(p *v1.Pod) {
			p.Spec.SecurityContext = &v1.PodSecurityContext{FSGroup: new(int64(fsGroup))}
		}))
		r.Note(ctx, grows, map[string]string{"group": strings.TrimSpace(framework.Fact(r.Exec(ctx, grows, workload.Main, "stat", "-c", "%g", "/volumes/"+grows)))})
		awaitSize := func(size string) bool {
			return n.NoteWhen(ctx, size, func() map[string]string {
				r.Bump(ctx, grows) // Volumes are looked at when a pod is synced, which is otherwise once a minute.
				claim, err := r.Client.CoreV1().PersistentVolumeClaims(r.Namespace).Get(ctx, grows, metav1.GetOptions{})
				framework.Must(err)
				facts := map[string]string{"capacity": claim.Status.Capacity.Storage().String()}
				if facts["capacity"] == size {
					facts["bytes"] = framework.Fact(r.Exec(ctx, grows, workload.Main, "cat", "/volumes/"+grows+"/"+protocol.SizeFile))
				}
				return facts
			}, func(facts map[string]string) bool { return facts["capacity"] == size })
		}
		if driver.Expand(ctx, grows, sizes[0]); awaitSize(sizes[0]) {
			n.During(ctx, node.KubeletKill(), func() { driver.Expand(ctx, grows, sizes[1]) })
			awaitSize(sizes[1])
		}
		n.Exit(ctx, grows, workload.Main, 0)
		r.Await(ctx, until.Terminal(grows), until.Called(protocol.Unstage, grows))
		r.Mark(ctx, calls.Waited)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{grows}, func(c *judge.Case, pod *history.Pod) {
			last := c.Mark(grows)
			c.Expect(last.Facts["group"] == fmt.Sprint(fsGroup), "wrong-group", c.StateAt(pod, last.At), "The volume of pod %q has the group %q; expected %d.", grows, last.Facts["group"], fsGroup)
			for _, size := range sizes {
				found := c.Mark(size)
				called := slices.ContainsFunc(h.Calls, func(call history.Call) bool {
					return call.Method == protocol.Expand && call.Error == "" && last.At.Before(call.At) && call.At.Before(found.At)
				})
				s, bytes := c.StateAt(pod, found.At), fmt.Sprint(new(resource.MustParse(size)).Value())
				if !c.Expect(called, "not-expanded", s, "The volume of pod %q grew to %s, and the driver was not told to expand it.", grows, size) ||
					!c.Expect(found.Facts["capacity"] == size, "size-unreported", s, "The volume of pod %q was expanded to %s, and its claim says %s.", grows, size, found.Facts["capacity"]) ||
					!c.Expect(found.Facts["bytes"] == bytes, "wrong-size", s, "The volume of pod %q grew to %s bytes, and the driver was told %q.", grows, bytes, found.Facts["bytes"]) {
					return
				}
				last = found
			}
			c.Fault()
			c.Keeps(pod, lifecycle.ContainersKept, lifecycle.EmptyDirKept)
			calls.ExpectUndone(c, h, pod)
		})
	},
}

package resources

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/gates"
)

const whole = "whole"

var unlessPodsResize = gates.UnlessOn("InPlacePodLevelResourcesVerticalScaling")

// wholePod takes a pod that has only limits of its own, which its container inherits, through the same rounds.
var wholePod = framework.Spec{
	Name: "whole-pod", Workers: 1, Takes: 15 * time.Second, Needs: history.Debugging, Unless: unlessPodsResize, UnlessNode: framework.UnlessKubelet(unlessPodsResize),
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		r.Start(ctx, workload.New(whole).On(n.Name).With(func(p *v1.Pod) { p.Spec.Resources = new(rounds[0].resources(false)) }))
		for turn, l := range rounds {
			if turn == 2 {
				n.Inject(ctx, node.KubeletRestart())
			}
			resources, err := json.Marshal(l.resources(false))
			framework.Must(err)
			r.Patch(ctx, whole, fmt.Sprintf(`{"spec": {"resources": %s}}`, resources), "resize")
			resized := r.AwaitFor(ctx, nextTry, until.Pods("resized", l.shownForPod, whole))
			own := strings.Fields(framework.Fact(r.Exec(ctx, whole, workload.Main, "sh", "-c", ownLimits)))
			if r.Note(ctx, fmt.Sprint(whole, " ", turn), map[string]string{"container": strings.Join(own, " "), "pod": n.PodLimits(ctx, whole)}); !resized {
				return
			}
		}
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{whole}, func(c *judge.Case, pod *history.Pod) {
			for turn, l := range rounds {
				found := c.Mark(fmt.Sprint(whole, " ", turn))
				s, want := c.StateAt(pod, found.At), map[string]string{"container": l.String(), "pod": l.String()}
				if !c.Expect(l.shownForPod(s), "not-resized", s, "Pod %q was resized to %s, with no restart. Its limits are %s.", whole, limitsOf(new(l.resources(true))), limitsOf(s.Status.Resources)) ||
					!c.Expect(maps.Equal(found.Facts, want), "cgroup-differs", s, "The memory limits and CPU quotas of pod %q are %v; expected %v.", whole, found.Facts, want) {
					return
				}
			}
			c.Fault()
		})
	},
}

func (l limits) shownForPod(s history.State) bool {
	return s.Status.Resources != nil && equality.Semantic.DeepEqual(s.Status.Resources.Limits, l.resources(false).Limits) &&
		s.Status.ObservedGeneration == s.Generation && !resizing(s) && s.Container(workload.Main).RestartCount == 0
}

package staticpod

import (
	"context"
	"maps"
	"slices"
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
	"github.com/podproof/podproof/suites/internal/stopping"
)

// added is the container, or the variable, that only the second version of a manifest has.
const added = "added"

// nextSync is how long an idle pod may wait for a sync. A new mirror is sometimes deleted along with
// the old one, and only a sync makes another.
const nextSync = 90 * time.Second

const restarted = "kubelet-restarted"

// steps has the mark by which each pod must have followed its manifest. A later step could repair what an earlier one has left.
var steps = map[string]string{"changed-live": "edited", "runtime-down": "runtime-restarted", "changed": restarted, "removed": restarted}

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "staticpod.follows-manifest",
	Claim: "A manifest that is added, changed or removed while the kubelet is down, or removed while the runtime is, takes effect once, and its mirror pod follows. " +
		"Under a running kubelet, two versions never overlap, and the old one gets its preStop hook. One that is put back is probed again. A mirror stays until its pod has stopped, and one that is deleted comes back.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "restarts", Workers: 1, Takes: 40 * time.Second, Needs: history.StaticPods,
	Cause: editManifests,
	Judge: func(j *judge.Judge, _ *history.History) {
		j.Case("new", func(c *judge.Case) {
			pod := c.StaticPod("new")
			expectOnly(c, pod, restarted, 1)
			expectMirror(c, pod, restarted, 1)
		})
		for _, name := range []string{"runtime-down", "removed"} {
			j.Case(name, func(c *judge.Case) {
				pod := c.StaticPod(name)
				expectOnly(c, pod, steps[name], 1)
				s := c.StateAt(pod, c.Mark(steps[name]).At)
				c.Expect(s.Deleted, "mirror-stays", s, "The manifest of pod %q was removed, and its mirror is still there.", pod.Name)
			})
		}
		for _, name := range []string{"changed", "changed-live"} {
			j.Case(name, func(c *judge.Case) {
				pod := c.StaticPod(name)
				if runs := pod.Journal.Of(workload.Main).Did(history.Start, history.Exit); expectOnly(c, pod, steps[name], 2) && name == "changed-live" {
					c.Expect(runs[1].Deed == history.Exit, "versions-overlap", runs[1], "The new version of pod %q started while the old one ran.", pod.Name)
					stopping.ExpectHookFirst(c, pod)
				}
				expectMirror(c, pod, steps[name], 2)
			})
		}
	},
}, comesBack)

// expectOnly expects one start for each version of a pod, and none that is out of date to be running.
func expectOnly(c *judge.Case, pod *history.Pod, step string, versions int) bool {
	c.Given(len(c.Mark("running").Facts) == 4, "the runtime did not show each of the first versions running")
	settled := c.Mark(step)
	s, starts := c.StateAt(pod, settled.At), pod.Journal.Before(settled.At).Starts(workload.Main)
	c.Expect(settled.Facts[pod.Name] == "", "old-version-runs", s, "Pod %q has lost its manifest, and its container %s still runs.", pod.Name, settled.Facts[pod.Name])
	return c.Expect(starts == versions, "manifest-not-followed", s, "Pod %q has had %d manifests, and has started %d times.", pod.Name, versions, starts)
}

func expectMirror(c *judge.Case, pod *history.Pod, step string, version int) {
	s := c.StateAt(pod, c.Mark(step).At)
	c.Expect(mirrors(version)(s), "mirror-differs", s, "The mirror of pod %q does not show its latest manifest running.", pod.Name)
}

func mirrors(version int) func(history.State) bool {
	return func(s history.State) bool {
		second := len(s.Spec.Containers) > 1 || slices.ContainsFunc(s.Spec.Containers[0].Env, func(e v1.EnvVar) bool { return e.Name == added })
		return !s.Deleted && s.Ready() && second == (version == 2)
	}
}

func editManifests(ctx context.Context, r *framework.Run) {
	n := r.Node()
	// The hook keeps the old version running for long enough that an overlap would show.
	slow := workload.New("changed-live", workload.Hook(history.PreStop, 3*time.Second, workload.Pass)).Grace(30)
	live, changed, removed := n.AddStaticPod(ctx, slow), n.AddStaticPod(ctx, workload.New("changed")), n.AddStaticPod(ctx, workload.New("removed"))
	stranded := n.AddStaticPod(ctx, workload.New("runtime-down"))
	n.NeedOfKubelet(ctx, until.Ready(live, changed, removed, stranded))
	first := containerIDs(r, live, changed, removed, stranded)
	// A kubelet kills what it finds with no manifest at once, so only the runtime can tell of its end.
	stillRunning := func() map[string]string {
		running, err := n.Running(ctx)
		framework.Must(err)
		left := maps.Clone(first)
		maps.DeleteFunc(left, func(_, id string) bool { return !slices.Contains(running, id) })
		return left
	}
	awaitStop := func(step string, pods ...string) {
		n.NoteWhen(ctx, step, stillRunning, func(left map[string]string) bool {
			return !slices.ContainsFunc(pods, func(pod string) bool { return left[pod] != "" })
		})
	}
	r.Note(ctx, "running", stillRunning())
	replaced := func(pod string) until.Condition {
		return until.All(until.Did(pod, workload.Main, history.Start, 2, history.Moment{}), until.Pods("mirrored anew", mirrors(2), pod))
	}

	n.ChangeStaticPod(ctx, workload.New("changed-live").Container(added))
	r.AwaitFor(ctx, nextSync, replaced(live))
	awaitStop(steps["changed-live"], live)
	n.During(ctx, node.RuntimeRestart(), func() { n.RemoveStaticPod(ctx, "runtime-down") })
	r.Await(ctx, until.Gone(stranded))
	awaitStop(steps["runtime-down"], stranded)
	var fresh string
	n.During(ctx, node.KubeletRestart(), func() {
		n.ChangeStaticPod(ctx, workload.New("changed", func(c *v1.Container) { c.Env = append(c.Env, v1.EnvVar{Name: added}) }))
		n.RemoveStaticPod(ctx, "removed")
		fresh = n.AddStaticPod(ctx, workload.New("new"))
	})
	r.AwaitFor(ctx, nextSync, until.Ready(fresh), replaced(changed), until.Gone(removed))
	n.Flush(ctx)
	awaitStop(restarted, changed, removed)
}

// containerIDs returns the runtime's ID for the main container of each pod.
func containerIDs(r *framework.Run, pods ...string) map[string]string {
	ids := map[string]string{}
	r.View(func(h *history.History) {
		for _, pod := range pods {
			s, _ := h.Pod(pod).States.Last()
			_, ids[pod], _ = strings.Cut(s.Container(workload.Main).ContainerID, "://")
		}
	})
	return ids
}

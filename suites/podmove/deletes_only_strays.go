package podmove

import (
	"context"
	"net/http"
	"path"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/mover"
	"github.com/podproof/podproof/framework/workload"
	reference "github.com/podproof/podproof/reference/podmove"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "podmove.deletes-only-strays",
	Claim: "The mover deletes a stray that persists, trying three times, and spares clones, running pods and older Pending pods.",
	Reach: guarantee.WholeNode, ControlPlane: true,
}, framework.Spec{Name: "scaled-mid-move", Workers: 2, Cause: moveWhileScaling, Judge: judgeStrays})

func moveWhileScaling(ctx context.Context, r *framework.Run) {
	// It looks like a stray in every way but its age.
	r.Create(ctx, workload.New("older-pending").ScheduledTo(r.Node().Name).With(func(p *v1.Pod) { p.Spec.SchedulerName = reference.InvalidScheduler }))
	pods := deploy(ctx, r, replicaSet, 2)

	// The first two tries to delete a stray are lost on the way.
	var deletes []string
	client := intercept(r, func(request *http.Request) error {
		if request.Method != http.MethodDelete || path.Base(request.URL.Path) == pods[0] {
			return nil
		}
		if deletes = append(deletes, path.Base(request.URL.Path)); len(deletes) <= 2 {
			return errCutOff
		}
		return nil
	})
	m := mover.New(client, mover.Options{AfterStep: func(ctx context.Context, step reference.Step) {
		if step == reference.DisableScheduler {
			// Otherwise the ReplicaSet would remove the stray itself, as one too many.
			_, err := r.Client.AppsV1().ReplicaSets(r.Namespace).Patch(ctx, app, types.MergePatchType, []byte(`{"spec": {"replicas": 3}}`), metav1.PatchOptions{})
			framework.Must(err)
		}
	}})
	move(ctx, ctx, r, m, pods[0], "move")
	r.Await(ctx, steady(3))
	r.Note(ctx, "done", map[string]string{"deletes": strings.Join(deletes, " "), "bystander": pods[1]})
}

func judgeStrays(j *judge.Judge, h *history.History) {
	isStray := func(s history.State) bool {
		return s.Labels[framework.OwnerLabel] == app && s.Spec.SchedulerName == reference.InvalidScheduler
	}
	j.Case("stray-deleted", func(c *judge.Case) {
		c.Given(slices.ContainsFunc(h.Pods, func(p *history.Pod) bool { return isStray(c.Final(p)) }), "the owner made no stray")
		answer, sent := c.Mark("move"), strings.Fields(c.Mark("done").Facts["deletes"])
		c.Expect(len(sent) >= 3, "gave-up-early", judge.At(answer.At), "The mover tried %d times to delete a stray, with two tries lost.", len(sent))
		c.Expect(answer.Facts["strays"] != "", "stray-left", judge.At(answer.At), "The mover deleted no stray itself.")
		for _, name := range sent {
			final := c.Final(c.Pod(name))
			c.Expect(isStray(final), "wrong-pod-deleted", final, "The mover asked to delete pod %q, which is no stray.", name)
			c.Expect(final.Deleted, "stray-left", final, "Stray pod %q is still there.", name)
		}
		expectRestored(c, h, "done")
	})
	j.Case("clone-spared", func(c *judge.Case) { expectMoved(c, h, "move") })
	j.Case("running-pod-spared", func(c *judge.Case) { expectUndisturbed(c, c.Pod(c.Mark("done").Facts["bystander"])) })
	j.EachPod([]string{"older-pending"}, func(c *judge.Case, pod *history.Pod) {
		c.Expect(c.Final(pod).DeletionTimestamp == nil, "wrong-pod-deleted", c.Final(pod), "Pod %q was Pending before the move, yet it was deleted.", pod.Name)
	})
}

package podmove

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/mover"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	reference "github.com/podproof/podproof/reference/podmove"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "podmove.rolls-back",
	Claim: "A clone that cannot start, or a cancelled move, leaves the original running and the owner restored. " +
		"After a mover is killed, the next one restores the owner.",
	Reach: guarantee.WholeNode, ControlPlane: true,
}, framework.Spec{Name: "failed-cancelled-killed", Workers: 2, Takes: 44 * time.Second, Waits: 20 * time.Second, Cause: breakMoves, Judge: judgeRollbacks})

func breakMoves(ctx context.Context, r *framework.Run) {
	pod := deploy(ctx, r, deployment, 1, workload.HostPort(8080))[0]
	settle := func(mark string) {
		r.Await(ctx, steady(1))
		r.Mark(ctx, mark+"-settled")
	}

	r.Start(ctx, workload.New("squatter", workload.HostPort(8080)).On(r.Nodes[1].Name))
	move(ctx, ctx, r, mover.New(r.Client, mover.Options{}), pod, "clone-fails")
	settle("clone-fails")
	r.Delete(ctx, "squatter")
	r.Need(ctx, until.Gone("squatter"))

	cancellable, cancel := context.WithCancel(ctx)
	defer cancel()
	move(ctx, cancellable, r, mover.New(r.Client, after(reference.DisableScheduler, cancel)), pod, "cancelled")
	settle("cancelled")
	r.Need(ctx, noClones)

	move(ctx, ctx, r, killedAfter(r, reference.DisableScheduler), pod, "killed")
	recoverOwner(ctx, r, "killed")
	settle("killed")
	r.Need(ctx, noClones)

	// Past this step there is no original to go back to.
	move(ctx, ctx, r, killedAfter(r, reference.DeleteOriginal), pod, "killed-late")
	recoverOwner(ctx, r, "killed-late")
	settle("killed-late")
}

// noClones holds once the target's port is free for the next move.
var noClones = until.That("no clone is terminating", func(h *history.History) bool {
	_, found := h.PodsAt(h.Last).First(func(s history.State) bool { return isClone(s) && s.DeletionTimestamp != nil })
	return !found
})

func after(step reference.Step, then func()) mover.Options {
	return mover.Options{AfterStep: func(_ context.Context, done reference.Step) {
		if done == step {
			then()
		}
	}}
}

// killedAfter returns a mover that dies after a step: from then on, nothing that it
// sends reaches the cluster.
func killedAfter(r *framework.Run, step reference.Step) *mover.Mover {
	var dead atomic.Bool
	options := after(step, func() { dead.Store(true) })
	options.LockTTL = 10 * time.Second
	return mover.New(intercept(r, func(*http.Request) error {
		if dead.Load() {
			return errCutOff
		}
		return nil
	}), options)
}

func recoverOwner(ctx context.Context, r *framework.Run, mark string) {
	facts := map[string]string{}
	if err := mover.New(r.Client, mover.Options{}).Recover(ctx, r.Namespace); err != nil {
		facts["error"] = err.Error()
	}
	r.Note(ctx, mark+"-recovered", facts)
}

func judgeRollbacks(j *judge.Judge, h *history.History) {
	for _, mark := range []string{"clone-fails", "cancelled", "killed", "killed-late"} {
		j.Case(mark, func(c *judge.Case) {
			answer, settled := c.Mark(mark), c.Mark(mark+"-settled").At
			c.Expect(answer.Facts["error"] != "", "no-error", judge.At(answer.At), "The move reported success.")
			if recovered, killed := h.Mark(mark + "-recovered"); killed {
				c.Given(ownerAt(h, answer.At).template.Spec.SchedulerName == reference.InvalidScheduler, "the dead mover left nothing to restore")
				c.Expect(recovered.Facts["error"] == "", "recovery-failed", judge.At(recovered.At), "Recovery failed: %s", recovered.Facts["error"])
			}
			expectRestored(c, h, mark+"-settled")

			left := members(h, settled)
			if c.Expect(len(left) == 1, "wrong-pod-count", judge.At(settled), "The owner is left with %d pods.", len(left)) {
				pod := left[0]
				moved := answer.Facts["pod"]
				survived := pod.Name == moved
				if mark == "killed-late" {
					survived = pod.Annotations[mover.CloneOfAnnotation] == moved
				}
				c.Expect(survived, "wrong-survivor", pod, "The pod that is left is %q.", pod.Name)
				c.Expect(pod.Ready() && len(h.Pod(pod.Name).Journal.Before(settled)) == 1, "pod-disturbed", pod, "Pod %q should have kept running.", pod.Name)
			}
		})
	}
	j.Case("availability", func(c *judge.Case) { expectAvailable(c, h, 1) })
}

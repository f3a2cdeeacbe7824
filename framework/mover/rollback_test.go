package mover_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	k8stesting "k8s.io/client-go/testing"

	"github.com/podproof/podproof/reference/podmove"
)

func TestCancellationAfterEveryStep(t *testing.T) {
	for _, kind := range owners {
		plan := podmove.Plan(kind)
		for i, step := range plan {
			inCluster(t, string(kind)+"/"+string(step), kind, func(t *testing.T, c *cluster) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				result, err := c.mover(nil, hooks{step: cancel}).Move(ctx, namespace, original, target)
				if i >= slices.Index(plan, podmove.DeleteOriginal) {
					c.expectNoError(err)
					c.expectMoved()
					return
				}
				if !errors.Is(err, context.Canceled) || result.Clone != nil {
					t.Errorf("got clone %v and error %v, want none and context.Canceled", result.Clone, err)
				}
				c.expectUndone()
			})
		}
	}
}

func TestCloneThatCannotStart(t *testing.T) {
	inCluster(t, "rejected", podmove.Deployment, func(t *testing.T, c *cluster) {
		start := time.Now()
		_, err := c.mover(nil, nil).Move(t.Context(), namespace, original, rejecting)
		if took := time.Since(start); took > time.Second {
			t.Errorf("took %v to give up on a Failed clone", took)
		}
		c.expectError(err, "is Failed (NodePorts: port 80 is taken)")
		c.expectUndone()
	})
	inCluster(t, "never Ready", podmove.Deployment, func(t *testing.T, c *cluster) {
		_, err := c.mover(nil, nil).Move(t.Context(), namespace, original, silent)
		c.expectError(err, "is Pending: waited 10s for it to be Ready")
		c.expectUndone()
	})
}

func forbid(verb, resource string) interceptor {
	return func(action k8stesting.Action, serve func() error) error {
		if action.Matches(verb, resource) {
			return apierrors.NewForbidden(action.GetResource().GroupResource(), "web", errors.New("not allowed"))
		}
		return serve()
	}
}

func TestForbiddenWriteUndoesTheMove(t *testing.T) {
	for _, denied := range [][2]string{{"patch", "replicasets"}, {"create", "pods"}, {"patch", "deployments"}} {
		inCluster(t, denied[0]+" "+denied[1], podmove.Deployment, func(t *testing.T, c *cluster) {
			_, err := c.mover(forbid(denied[0], denied[1]), nil).Move(t.Context(), namespace, original, target)
			if !apierrors.IsForbidden(err) {
				t.Errorf("got %v, want Forbidden", err)
			}
			c.expectUndone()
		})
	}
}

func TestFailedAdoptionIsLeftForRecovery(t *testing.T) {
	inCluster(t, "Deployment", podmove.Deployment, func(t *testing.T, c *cluster) {
		_, err := c.mover(forbid("patch", "pods"), nil).Move(t.Context(), namespace, original, target)
		c.expectError(err, "for recovery: AdoptClone")
		c.expectPodsRunning(replicas + 1)
		c.locked(func() { c.expectDeploymentPaused(false) })
		c.expectNoError(c.mover(nil, nil).Recover(t.Context(), namespace))
		c.expectRestored()
		// With the original replaced, the owner chooses which pod is surplus.
		c.expectPodsRunning(replicas)
	})
}

func (c *cluster) expectPodsRunning(want int) {
	c.t.Helper()
	c.settle()
	c.mu.Lock()
	defer c.mu.Unlock()
	if got := slices.DeleteFunc(c.livePods(), func(pod *v1.Pod) bool { return pod.Status.Phase != v1.PodRunning }); len(got) != want {
		c.t.Errorf("%d pods are running, want %d", len(got), want)
	}
}

func TestChangesDuringTheMove(t *testing.T) {
	inCluster(t, "the clone turns unready", podmove.Deployment, func(t *testing.T, c *cluster) {
		unready := func() { edit(c, pods, c.clone(), func(pod *v1.Pod) { pod.Status.Conditions = nil }) }
		_, err := c.mover(nil, hooks{podmove.DisableScheduler: unready}).Move(t.Context(), namespace, original, target)
		c.expectError(err, "no longer Ready")
		c.expectUndone()
	})
	inCluster(t, "a rollout begins", podmove.Deployment, func(t *testing.T, c *cluster) {
		roll := func() {
			edit(c, deployments, "web", func(d *appsv1.Deployment) { d.Spec.Template.Spec.Hostname = "new" })
		}
		_, err := c.mover(nil, hooks{podmove.AwaitClone: roll}).Move(t.Context(), namespace, original, target)
		c.expectError(err, "no longer safe: Deployment web is in a rollout")
		c.expectUndone()
	})
	inCluster(t, "the original is deleted", podmove.Deployment, func(t *testing.T, c *cluster) {
		kill := func() { c.minReady--; c.terminate(original) }
		_, err := c.mover(nil, hooks{podmove.DisableScheduler: kill}).Move(t.Context(), namespace, original, target)
		c.expectError(err, "deleted during the move")
		c.expectRestored()
		c.expectPodsOn(source, source)
	})
	inCluster(t, "the clone is deleted last", podmove.Deployment, func(t *testing.T, c *cluster) {
		kill := func() { c.minReady--; c.terminate(c.clone()) }
		_, err := c.mover(nil, hooks{podmove.DeleteOriginal: kill}).Move(t.Context(), namespace, original, target)
		c.expectError(err, "deleted after the original")
		c.expectRestored()
		c.expectPodsOn(source, source)
	})
	inCluster(t, "the controllers stop", podmove.Deployment, func(t *testing.T, c *cluster) {
		_, err := c.mover(nil, hooks{podmove.PauseDeployment: func() { c.stalled = true }}).Move(t.Context(), namespace, original, target)
		c.expectError(err, "waited 2m0s for ReplicaSet shop/web to be observed")
		c.locked(func() { c.stalled = false })
		c.expectNoError(c.mover(nil, nil).Recover(t.Context(), namespace))
		c.expectUndone()
	})
}

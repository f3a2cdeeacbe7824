package mover_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stesting "k8s.io/client-go/testing"

	"github.com/podproof/podproof/reference/podmove"
)

func TestMoverDeletesAStrayThatPersists(t *testing.T) {
	for _, kind := range owners {
		inCluster(t, string(kind), kind, func(t *testing.T, c *cluster) {
			result, err := c.mover(nil, hooks{podmove.DisableScheduler: c.scaleUp}).Move(t.Context(), namespace, original, target)
			c.expectNoError(err)
			c.expectRestored()
			c.expectPodsOn(source, source, target)
			if len(result.StraysDeleted) != 1 || c.exists(result.StraysDeleted[0]) {
				t.Errorf("reported %v as deleted, want one stray that is gone", result.StraysDeleted)
			}
		})
	}
}

func TestLookalikesAreSpared(t *testing.T) {
	stuck := func(name, app string) *v1.Pod {
		return &v1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": app}},
			Spec:       v1.PodSpec{SchedulerName: podmove.InvalidScheduler},
			Status:     v1.PodStatus{Phase: v1.PodPending},
		}
	}
	inCluster(t, "older, and another owner's", podmove.ReplicaSet, func(t *testing.T, c *cluster) {
		c.locked(func() { c.quotaFull = true; c.scaleUp() })
		c.settle()
		c.locked(func() { c.create(pods, stuck("older", "web")) })
		c.settle()
		after := hooks{podmove.DisableScheduler: func() { c.create(pods, stuck("foreign", "other")) }}
		_, err := c.mover(nil, after).Move(t.Context(), namespace, original, target)
		c.expectNoError(err)
		for _, name := range []string{"older", "foreign"} {
			if !c.exists(name) {
				t.Errorf("pod %s was deleted", name)
			}
		}
	})
}

// failStrays fails the first deletions of any pod but the original, and counts them all.
func failStrays(failures int, tries *int) interceptor {
	return func(action k8stesting.Action, serve func() error) error {
		if deletion, ok := action.(k8stesting.DeleteActionImpl); ok && deletion.Name != original {
			if *tries++; *tries <= failures {
				return apierrors.NewInternalError(errors.New("storage is full"))
			}
		}
		return serve()
	}
}

func TestCleanUpIsTriedThreeTimes(t *testing.T) {
	for _, failures := range []int{2, 10} {
		inCluster(t, fmt.Sprint(failures, " failures"), podmove.Deployment, func(t *testing.T, c *cluster) {
			tries := 0
			m := c.mover(failStrays(failures, &tries), hooks{podmove.DisableScheduler: c.scaleUp})
			result, err := m.Move(t.Context(), namespace, original, target)
			if tries != 3 || result.Clone == nil || (err == nil) != (failures < 3) {
				t.Errorf("got %d tries, clone %v and error %v; want 3 tries, a clone, and an error only if all failed", tries, result.Clone, err)
			}
			c.locked(func() { c.expectDeploymentPaused(false) })

			start := time.Now()
			c.expectNoError(c.mover(nil, nil).Recover(t.Context(), namespace))
			if took := time.Since(start); took >= lockTTL {
				t.Errorf("Recover waited %v for a mover that had given up", took)
			}
			c.expectRestored()
			c.expectPodsOn(source, source, target)
		})
	}
}

package mover_test

import (
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stesting "k8s.io/client-go/testing"

	"github.com/podproof/podproof/framework/mover"
	"github.com/podproof/podproof/reference/podmove"
)

// forEachWrite runs a test for each write of a move that meets a persistent stray.
func forEachWrite(t *testing.T, kind podmove.Owner, test func(t *testing.T, c *cluster, n int)) {
	total := 0
	inCluster(t, string(kind)+"/counting", kind, func(t *testing.T, c *cluster) {
		m := c.mover(crashAfter(1000, &total), hooks{podmove.DisableScheduler: c.scaleUp})
		_, err := m.Move(t.Context(), namespace, original, target)
		c.expectNoError(err)
	})
	for n := 1; n <= total; n++ {
		inCluster(t, fmt.Sprint(kind, "/write ", n), kind, func(t *testing.T, c *cluster) { test(t, c, n) })
	}
}

// crashAfter cuts a client off for good once n of its writes have landed.
func crashAfter(n int, writes *int) interceptor {
	return func(action k8stesting.Action, serve func() error) error {
		if *writes >= n {
			return errUnreachable
		}
		err := serve()
		if isWrite(action) && err == nil {
			*writes++
		}
		return err
	}
}

// crashAt runs a move whose mover is cut off after the given step.
func (c *cluster) crashAt(step podmove.Step) {
	c.t.Helper()
	writes := 0
	m := c.mover(crashAfter(1000, &writes), hooks{step: func() { writes = 1000 }})
	_, err := m.Move(c.t.Context(), namespace, original, target)
	c.expectError(err, "the network is down")
}

func TestCrashAfterEveryWrite(t *testing.T) {
	for _, kind := range owners {
		forEachWrite(t, kind, func(t *testing.T, c *cluster, n int) {
			var want []string
			scaleUp := func() { c.scaleUp(); want = []string{source} }
			// Whether the dying mover notices depends on which write was its last.
			_, _ = c.mover(crashAfter(n, new(0)), hooks{podmove.DisableScheduler: scaleUp}).Move(t.Context(), namespace, original, target)
			if c.exists(original) {
				want = append(want, source, source)
			} else {
				want = append(want, source, target)
			}
			c.expectNoError(c.mover(nil, nil).Recover(t.Context(), namespace))
			c.expectRestored()
			c.expectPodsOn(want...)
		})
	}
}

func TestCrashDuringRecovery(t *testing.T) {
	outcomes := map[podmove.Step]func(*cluster){
		podmove.DisableScheduler: (*cluster).expectUndone,
		podmove.DeleteOriginal:   (*cluster).expectMoved,
	}
	for step, expect := range outcomes {
		for n, recovered := 1, false; !recovered && n < 20; n++ {
			inCluster(t, fmt.Sprint(step, "/write ", n), podmove.Deployment, func(t *testing.T, c *cluster) {
				c.crashAt(step)
				recovered = c.mover(crashAfter(n, new(0)), nil).Recover(t.Context(), namespace) == nil
				c.expectNoError(c.mover(nil, nil).Recover(t.Context(), namespace))
				expect(c)
			})
		}
	}
}

func TestMoveAgainAfterACrash(t *testing.T) {
	for _, step := range podmove.Plan(podmove.Deployment) {
		inCluster(t, string(step), podmove.Deployment, func(t *testing.T, c *cluster) {
			c.crashAt(step)
			result, err := c.mover(nil, nil).Move(t.Context(), namespace, original, target)
			c.expectNoError(err)
			c.expectMoved()
			if !c.exists(result.Clone.Name) {
				t.Errorf("reported clone %s, which does not exist", result.Clone.Name)
			}
		})
	}
	inCluster(t, "another pod", podmove.Deployment, func(t *testing.T, c *cluster) {
		c.crashAt(podmove.DeleteOriginal)
		_, err := c.mover(nil, nil).Move(t.Context(), namespace, "web-1", target)
		c.expectNoError(err)
		c.expectRestored()
		c.expectPodsOn(target, target)
	})
}

func TestRecover(t *testing.T) {
	inCluster(t, "waits out the dead mover's TTL, not its own", podmove.Deployment, func(t *testing.T, c *cluster) {
		c.crashAt(podmove.DisableScheduler)
		start := time.Now()
		c.expectNoError(mover.New(c.client(nil), mover.Options{LockTTL: time.Second}).Recover(t.Context(), metav1.NamespaceAll))
		if took := time.Since(start); took < lockTTL || took > 2*lockTTL {
			t.Errorf("took %v, want a little over %v", took, lockTTL)
		}
		c.expectUndone()
	})
	inCluster(t, "keeps a user's pause", podmove.Deployment, func(t *testing.T, c *cluster) {
		c.locked(func() { edit(c, deployments, "web", func(d *appsv1.Deployment) { d.Spec.Paused = true }) })
		c.crashAt(podmove.DeleteOriginal)
		c.expectNoError(c.mover(nil, nil).Recover(t.Context(), namespace))
		c.expectPodsOn(source, target)
		c.locked(func() { c.expectDeploymentPaused(true) })
	})
}

func TestRecoverGoesOnPastAnUnreadableRecord(t *testing.T) {
	const unreadable = `{"formatVersion": 2}`
	inCluster(t, "of another owner", podmove.Deployment, func(t *testing.T, c *cluster) {
		c.crashAt(podmove.DisableScheduler)
		c.locked(func() {
			c.must(c.store.Delete(replicaSets, namespace, "web"))
			c.create(replicaSets, &appsv1.ReplicaSet{
				ObjectMeta: metav1.ObjectMeta{Name: "other", Annotations: map[string]string{"podproof.io/move": unreadable}},
				Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32(0))},
			})
		})
		c.expectError(c.mover(nil, nil).Recover(t.Context(), namespace), "ReplicaSet shop/other: format version 2 needs a newer mover")
		c.expectPodsOn(source, source)
		c.locked(func() { c.expectDeploymentPaused(false) })
	})
	inCluster(t, "and leaves its move alone", podmove.Deployment, func(t *testing.T, c *cluster) {
		c.crashAt(podmove.DisableScheduler)
		var clone string
		c.locked(func() {
			clone = c.clone()
			recording(unreadable)(c)
		})
		c.expectError(c.mover(nil, nil).Recover(t.Context(), namespace), "needs a newer mover")
		if !c.exists(clone) {
			t.Error("the clone is gone")
		}
		c.locked(func() {
			if !c.get(deployments, "web").(*appsv1.Deployment).Spec.Paused {
				t.Error("the Deployment was resumed")
			}
		})
	})
}

func TestOwnerDeletedInMidMove(t *testing.T) {
	deleteOwner := func(c *cluster) { c.must(c.store.Delete(replicaSets, namespace, "web")) }
	expectSwept := func(c *cluster) {
		c.expectPodsOn(source, source)
		c.locked(func() { c.expectDeploymentPaused(false) })
	}
	inCluster(t, "live mover", podmove.Deployment, func(t *testing.T, c *cluster) {
		_, err := c.mover(nil, hooks{podmove.DisableScheduler: func() { deleteOwner(c) }}).Move(t.Context(), namespace, original, target)
		c.expectError(err, "owner was deleted")
		expectSwept(c)
	})
	inCluster(t, "dead mover", podmove.Deployment, func(t *testing.T, c *cluster) {
		c.crashAt(podmove.DisableScheduler)
		c.locked(func() { deleteOwner(c) })
		c.expectNoError(c.mover(nil, nil).Recover(t.Context(), namespace))
		expectSwept(c)
	})
}

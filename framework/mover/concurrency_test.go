package mover_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	k8stesting "k8s.io/client-go/testing"

	"github.com/podproof/podproof/framework/mover"
	"github.com/podproof/podproof/reference/podmove"
)

// moveAtOnce moves each pod with a mover of its own, which lingers past its TTL in mid-move.
func (c *cluster) moveAtOnce(names ...string) []error {
	linger := func(_ context.Context, step podmove.Step) {
		if step == podmove.DisableScheduler {
			time.Sleep(2 * lockTTL) //nolint:forbidigo // The slowness is what is tested, on synctest's clock.
		}
	}
	errs := make([]error, len(names))
	var moving sync.WaitGroup
	for i, name := range names {
		m := mover.New(c.client(nil), mover.Options{LockTTL: lockTTL, AfterStep: linger})
		moving.Go(func() { _, errs[i] = m.Move(c.t.Context(), namespace, name, target) })
	}
	moving.Wait()
	return errs
}

func TestLiveMoversTakeTurns(t *testing.T) {
	inCluster(t, "different pods", podmove.Deployment, func(_ *testing.T, c *cluster) {
		c.expectNoError(errors.Join(c.moveAtOnce(original, "web-1")...))
		c.expectRestored()
		c.expectPodsOn(target, target)
	})
	inCluster(t, "one pod", podmove.Deployment, func(t *testing.T, c *cluster) {
		if errs := c.moveAtOnce(original, original); (errs[0] == nil) == (errs[1] == nil) {
			t.Errorf("got errors %v, want exactly one", errs)
		}
		c.expectMoved()
	})
	inCluster(t, "Recover", podmove.Deployment, func(t *testing.T, c *cluster) {
		recovered := make(chan error)
		time.AfterFunc(time.Second, func() { recovered <- c.mover(nil, nil).Recover(t.Context(), namespace) })
		c.expectNoError(errors.Join(c.moveAtOnce(original)[0], <-recovered))
		c.expectMoved()
	})
}

func TestMoverThatWasTakenForDeadStandsDown(t *testing.T) {
	inCluster(t, "after its successor has finished", podmove.Deployment, func(t *testing.T, c *cluster) {
		cutOff := false
		client := c.client(func(_ k8stesting.Action, serve func() error) error {
			if cutOff {
				return errUnreachable
			}
			return serve()
		})
		partition := func(ctx context.Context, step podmove.Step) {
			if step == podmove.DisableScheduler {
				c.locked(func() { cutOff = true })
				c.expectNoError(c.mover(nil, nil).Recover(ctx, namespace))
				c.locked(func() { cutOff = false })
			}
		}
		_, err := mover.New(client, mover.Options{LockTTL: lockTTL, AfterStep: partition}).Move(t.Context(), namespace, original, target)
		c.expectError(err, "lost the claim")
		c.expectUndone()
	})
	inCluster(t, "to a record that it cannot read", podmove.Deployment, func(t *testing.T, c *cluster) {
		damage := func() { recording("{")(c) }
		_, err := c.mover(nil, hooks{podmove.DisableScheduler: damage}).Move(t.Context(), namespace, original, target)
		c.expectError(err, "lost the claim on the pod's owner: cannot read annotation podproof.io/move")
	})
	inCluster(t, "while its successor is at work", podmove.Deployment, func(t *testing.T, c *cluster) {
		takeOver := func() {
			edit(c, replicaSets, "web", func(rs *appsv1.ReplicaSet) {
				rs.Annotations["podproof.io/move"] = strings.Replace(rs.Annotations["podproof.io/move"], `"holder":"`, `"holder":"not-`, 1)
			})
		}
		_, err := c.mover(nil, hooks{podmove.DisableScheduler: takeOver}).Move(t.Context(), namespace, original, target)
		c.expectError(err, "lost the claim")
		c.expectPodsRunning(replicas + 1)
		c.expectNoError(c.mover(nil, nil).Recover(t.Context(), namespace))
		c.expectUndone()
	})
}

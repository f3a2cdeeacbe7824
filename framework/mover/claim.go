package mover

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
)

var (
	errClaimLost = errors.New("lost the claim on the pod's owner")
	errOwnerGone = errors.New("the pod's owner was deleted")
)

// claim is the sole right to change an owner. Every write to the owner checks
// it, at the resourceVersion written to.
type claim struct {
	client kubernetes.Interface
	owner  ownerRef
	holder string
	ttl    time.Duration

	renewed atomic.Pointer[time.Time]
	lost    atomic.Bool
}

// acquire writes rec on the owner under a new claim. It returns nil and no
// error if the owner has changed since it was read.
func (m *Mover) acquire(ctx context.Context, o *owner, rec record) (*claim, error) {
	c := &claim{client: m.client, owner: o.ref, holder: rand.Text(), ttl: m.opts.LockTTL}
	rec.Holder, rec.TTL.Duration = c.holder, c.ttl
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.ttl)
	defer cancel()
	switch err := c.store(ctx, o, rec, noChange); {
	case apierrors.IsConflict(err):
		return nil, nil
	// If only the answer went missing, the claim is ours and can be renewed.
	case err == nil || isTransient(err) && c.renew(ctx) == nil:
		return c, nil
	default:
		return nil, fmt.Errorf("claiming %v: %w", o.ref, err)
	}
}

// change edits an owner, and the record on it.
type change func(o *owner, rec *record)

func noChange(*owner, *record) {}

func (c *claim) store(ctx context.Context, o *owner, rec record, edit change) error {
	sent := time.Now()
	err := o.patch(ctx, c.client, func() {
		edit(o, &rec)
		rec.Renewals++
		data, _ := json.Marshal(rec) // It is plain data.
		metav1.SetMetaDataAnnotation(&o.ObjectMeta, recordAnnotation, string(data))
	})
	if err == nil {
		c.renewed.Store(&sent)
	}
	return err
}

// load reads the owner and its record, provided that the claim stands.
func (c *claim) load(ctx context.Context) (*owner, record, error) {
	o, err := c.owner.get(ctx, c.client)
	if err != nil {
		return nil, record{}, err
	}
	if o == nil {
		return c.lose(errOwnerGone)
	}
	rec, err := o.record()
	if err != nil && o.claimed() {
		return c.lose(fmt.Errorf("%w: %w", errClaimLost, err))
	}
	if rec.Holder != c.holder {
		return c.lose(errClaimLost)
	}
	return o, rec, nil
}

func (c *claim) lose(cause error) (*owner, record, error) {
	c.lost.Store(true)
	return nil, record{}, cause
}

// update changes the record and the owner in one write, which also renews the claim.
func (c *claim) update(ctx context.Context, edit change) error {
	return retry.RetryOnConflict(conflictBackoff, func() error {
		o, rec, err := c.load(ctx)
		if err != nil {
			return err
		}
		return c.store(ctx, o, rec, edit)
	})
}

func (c *claim) renew(ctx context.Context) error {
	return c.update(ctx, noChange)
}

// lapsed reports whether another mover would be right to take over.
func (c *claim) lapsed() bool {
	return time.Since(*c.renewed.Load()) > c.ttl
}

// keepAlive renews the claim until stop is called, even after ctx has ended.
func (c *claim) keepAlive(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() {
		_ = wait.PollUntilContextCancel(ctx, c.ttl/4, false, func(ctx context.Context) (bool, error) {
			attempt, cancel := context.WithTimeout(ctx, c.ttl/2)
			defer cancel()
			_ = c.renew(attempt) // The move learns of a failure through lapsed and lost.
			return c.lost.Load(), nil
		})
	})
	return func() {
		cancel()
		renewing.Wait()
	}
}

// release removes the record, once nothing is left to restore.
func (c *claim) release(ctx context.Context) error {
	err := c.persist(ctx, func(ctx context.Context) error {
		o, _, err := c.load(ctx)
		if err != nil {
			return err
		}
		return o.patch(ctx, c.client, func() { delete(o.Annotations, recordAnnotation) })
	})
	if c.lost.Load() {
		return nil
	}
	return err
}

// abandon keeps the record but lets the next mover take over without waiting.
func (c *claim) abandon(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, c.ttl)
	defer cancel()
	// If this fails, the claim runs out by itself.
	_ = c.update(ctx, func(_ *owner, rec *record) { rec.Holder = "" })
}

package mover

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	defaultReadyTimeout = 5 * time.Minute
	defaultLockTTL      = 30 * time.Second
	// controllerTimeout is how long a controller may take to observe a change.
	controllerTimeout = 2 * time.Minute
)

var (
	// Controllers usually answer within milliseconds, kubelets within seconds.
	pollBackoff     = wait.Backoff{Steps: 10, Duration: 10 * time.Millisecond, Factor: 2, Cap: 400 * time.Millisecond}
	conflictBackoff = wait.Backoff{Steps: 12, Duration: 5 * time.Millisecond, Factor: 1.5, Jitter: 0.5}
	strayBackoff    = wait.Backoff{Steps: 3, Duration: 500 * time.Millisecond, Factor: 2}
)

// poll asks until the condition holds or fails, or ctx ends.
func poll(ctx context.Context, holds wait.ConditionWithContextFunc) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return pollBackoff.DelayFunc().Until(ctx, true, true, holds)
}

// await polls for as long as the claim stands. No attempt outlasts the claim's
// TTL. It rides out conflicts, and transient errors until the claim lapses or,
// if renewals still get through, for the time of two such attempts.
func (c *claim) await(ctx context.Context, what string, limit time.Duration, holds wait.ConditionWithContextFunc) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var last error
	answered := time.Now()
	err := poll(limited, func(ctx context.Context) (done bool, err error) {
		if c.lost.Load() {
			return false, errClaimLost
		}
		ctx, cancel := context.WithTimeout(ctx, c.ttl)
		defer cancel()
		done, last = holds(ctx)
		if isTransient(last) && time.Since(answered) < 2*c.ttl && !c.lapsed() {
			return false, nil
		}
		answered = time.Now()
		if apierrors.IsConflict(last) {
			return false, nil
		}
		return done, last
	})
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return errors.Join(fmt.Errorf("waited %v for %s", limit, what), last)
	}
	return err
}

// persist makes a request that is safe to repeat, until it succeeds. It does
// not end with ctx: a write that is cut off may still land, and could do so
// after the rollback has looked for it.
func (c *claim) persist(ctx context.Context, request func(ctx context.Context) error) error {
	return c.await(context.WithoutCancel(ctx), "a request to succeed", controllerTimeout, func(ctx context.Context) (bool, error) {
		err := request(ctx)
		return err == nil, err
	})
}

// write persists a change to something other than the owner. Each attempt
// renews the claim first, so it ends before another mover can take over.
func (c *claim) write(ctx context.Context, request func(ctx context.Context) error) error {
	return c.persist(ctx, func(ctx context.Context) error {
		if err := c.renew(ctx); err != nil {
			return err
		}
		return request(ctx)
	})
}

func isTransient(err error) bool {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		code := status.Status().Code
		return code >= http.StatusInternalServerError || code == http.StatusTooManyRequests
	}
	_, isNetwork := errors.AsType[net.Error](err)
	return isNetwork || errors.Is(err, io.ErrUnexpectedEOF)
}

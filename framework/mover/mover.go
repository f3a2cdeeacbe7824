// Package mover moves a pod of a Deployment, ReplicaSet or
// ReplicationController to a chosen node, by the plan in package podmove. The
// original is deleted only once its clone is Ready.
//
// A move changes the pod's owner for a moment. Before it does, it records on
// the owner what must be put back, so that if the process dies, the next
// [Mover.Move] or [Mover.Recover], in any process, can finish or undo the move.
// The same record makes movers take turns on one owner.
//
// Each step is logged to the logr.Logger of the context, if it has one.
package mover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/podproof/podproof/reference/podmove"
)

// CloneOfAnnotation is set on every clone to the name of its original.
const CloneOfAnnotation = "podproof.io/clone-of"

// Options tune a [Mover]. The zero value is ready to use.
type Options struct {
	// ReadyTimeout is how long a clone may take to be Ready; the owner's
	// minReadySeconds are added to it. A clone that has Failed ends the wait at
	// once. Zero means five minutes.
	ReadyTimeout time.Duration

	// LockTTL is how long this mover's claim on an owner stands after it falls
	// silent. The next Move or Recover waits that long, whatever its own
	// LockTTL. It is also how long this mover keeps trying an API server that
	// does not answer, so it must be well above the time a few requests take.
	// Zero means 30 seconds.
	LockTTL time.Duration

	// AfterStep, if set, is called after each step has taken effect and the
	// controllers have observed it. The move waits for it, and keeps its claim
	// meanwhile. It is not called once a step has failed, nor during recovery.
	AfterStep func(ctx context.Context, step podmove.Step)
}

// Result says what a move did, also when it ended in an error.
type Result struct {
	// Clone is the pod that took the original's place, or nil if none did.
	Clone *v1.Pod
	// StraysDeleted names the strays that the mover deleted. It leaves out
	// those that the owner deleted itself, which is what usually happens.
	StraysDeleted []string
}

// Mover moves pods. It is safe for concurrent use.
type Mover struct {
	client kubernetes.Interface
	opts   Options
}

// New returns a Mover that works through client.
func New(client kubernetes.Interface, opts Options) *Mover {
	opts.ReadyTimeout = cmp.Or(max(opts.ReadyTimeout, 0), defaultReadyTimeout)
	opts.LockTTL = cmp.Or(max(opts.LockTTL, 0), defaultLockTTL)
	return &Mover{client: client, opts: opts}
}

// Move replaces a pod with a clone on node. It first waits for any live move
// of the same owner, and recovers any dead one. If that was this very move and
// recovery finishes it, Move returns its result.
//
// A move that is not safe gets a [*podmove.Refusal]. If a step fails or ctx
// ends before the original is deleted, Move undoes the move and returns the
// cause. After that point it finishes the move regardless of ctx. Either way
// it restores the owner before it returns, or says in its error that it could
// not, and leaves the rest to [Mover.Recover].
func (m *Mover) Move(ctx context.Context, namespace, pod, node string) (Result, error) {
	var result Result
	var mv *move
	err := poll(ctx, func(ctx context.Context) (done bool, err error) {
		result, err = m.recoverFor(ctx, namespace, pod, node)
		if err != nil || result.Clone != nil {
			return true, err
		}
		mv, err = m.begin(ctx, namespace, pod, node)
		return mv != nil, err
	})
	if mv != nil {
		result, err = mv.run(ctx)
	}
	if _, refused := errors.AsType[*podmove.Refusal](err); err != nil && !refused {
		err = fmt.Errorf("moving pod %s/%s to node %s: %w", namespace, pod, node, err)
	}
	return result, err
}

package mover

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Recover ends every unfinished move in a namespace, or in all namespaces if
// that is empty. It finishes a move whose original has been deleted, and
// undoes any other. A move that it cannot end, or whose record it cannot read,
// is named in the error and does not hold up the others.
//
// It takes over from a mover only after that has been silent for its own
// LockTTL; a live one is left to finish, and Recover waits for it. Cancelling
// ctx ends that wait, but not a restoration that has begun.
func (m *Mover) Recover(ctx context.Context, namespace string) error {
	owners, err := claimedOwners(ctx, m.client, namespace)
	if err != nil {
		return fmt.Errorf("looking for unfinished moves: %w", err)
	}
	errs := make([]error, len(owners))
	var recovering sync.WaitGroup
	for i, o := range owners {
		recovering.Go(func() { _, errs[i] = m.recoverOwner(ctx, o) })
	}
	recovering.Wait()
	return errors.Join(append(errs, m.sweep(ctx, namespace))...)
}

// recoverFor ends any move that stands in the way of moving a pod. The result
// is empty unless it finished a move of that pod to that node.
func (m *Mover) recoverFor(ctx context.Context, namespace, pod, node string) (Result, error) {
	o, err := m.findOwner(ctx, namespace, pod)
	if !o.claimed() {
		return Result{}, err
	}
	result, err := m.recoverOwner(ctx, o)
	if errors.Is(err, errUnreadableRecord) {
		return Result{}, refuse(namespace, pod, err.Error())
	}
	if clone := result.Clone; clone == nil || clone.Annotations[CloneOfAnnotation] != pod || clone.Spec.NodeName != node {
		return Result{}, err
	}
	return result, err
}

// findOwner returns the pod's owner, or nil if it has none that could be claimed.
func (m *Mover) findOwner(ctx context.Context, namespace, name string) (*owner, error) {
	pod, err := getPod(ctx, m.client, namespace, name)
	if err != nil {
		return nil, err
	}
	if pod == nil || metav1.GetControllerOf(pod) == nil && pod.Annotations[CloneOfAnnotation] != "" {
		return m.ownerRecording(ctx, namespace, name)
	}
	return ownerOf(ctx, m.client, pod)
}

// ownerRecording finds the owner of a pod that cannot name it: an original
// that is gone, or a clone that has yet to be adopted.
func (m *Mover) ownerRecording(ctx context.Context, namespace, pod string) (*owner, error) {
	owners, err := claimedOwners(ctx, m.client, namespace)
	for _, o := range owners {
		if rec, err := o.record(); err == nil && (rec.Original.Name == pod || rec.Clone == pod) {
			return o, nil
		}
	}
	return nil, err
}

// recoverOwner returns when the move recorded on o has ended, whether its own mover ends it or this one.
func (m *Mover) recoverOwner(ctx context.Context, o *owner) (Result, error) {
	rec, err := o.record()
	if err != nil {
		return Result{}, err
	}
	mv, err := m.takeOver(ctx, o.ref, rec)
	if mv != nil {
		defer mv.keepAlive(ctx)()
		if err = mv.conclude(ctx); err == nil {
			return mv.result, nil
		}
	}
	if err != nil {
		err = fmt.Errorf("unfinished move of pod %s on %v: %w", rec.Original.Name, o.ref, err)
	}
	return Result{}, err
}

// takeOver claims a move once its holder has been silent for long enough. It
// returns nil and no error if the move ends first.
func (m *Mover) takeOver(ctx context.Context, ref ownerRef, last record) (*move, error) {
	var mv *move
	heard := time.Now()
	err := poll(ctx, func(ctx context.Context) (bool, error) {
		o, err := ref.get(ctx, m.client)
		if !o.claimed() {
			return true, err
		}
		rec, err := o.record()
		if err != nil || rec.Clone != last.Clone {
			return true, err
		}
		if rec.Renewals != last.Renewals {
			last, heard = rec, time.Now()
		}
		if rec.Holder != "" && time.Since(heard) < rec.TTL.Duration {
			return false, nil
		}
		c, err := m.acquire(ctx, o, rec)
		if c != nil {
			mv = &move{mover: m, claim: c, rec: rec}
		}
		return mv != nil, err
	})
	return mv, err
}

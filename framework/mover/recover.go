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
// undoes any other.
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
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return m.sweep(ctx, namespace)
}

// recoverFor ends any move that stands in the way of moving a pod. The result
// is empty unless it finished a move of that pod to that node.
func (m *Mover) recoverFor(ctx context.Context, namespace, pod, node string) (Result, error) {
	o, err := m.claimedOwnerOf(ctx, namespace, pod)
	if o == nil {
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

// claimedOwnerOf returns the pod's owner if it carries a record, and otherwise nil.
func (m *Mover) claimedOwnerOf(ctx context.Context, namespace, name string) (*owner, error) {
	pod, err := getPod(ctx, m.client, namespace, name)
	if err != nil {
		return nil, err
	}
	if pod == nil || metav1.GetControllerOf(pod) == nil && pod.Annotations[CloneOfAnnotation] != "" {
		return m.ownerRecording(ctx, namespace, name)
	}
	ref, ok := ownerRefOf(pod)
	if !ok {
		return nil, nil
	}
	o, err := ref.get(ctx, m.client)
	if errors.Is(err, errOwnerGone) || err == nil && !o.claimed() {
		return nil, nil
	}
	return o, err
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

// recoverOwner returns when the move recorded on o has ended, by its own mover's hand or by ours.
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
		if errors.Is(err, errOwnerGone) || err == nil && !o.claimed() {
			return true, nil
		}
		if err != nil {
			return false, err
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

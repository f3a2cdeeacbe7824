package mover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/reference/podmove"
)

// move is one move under way, begun by this mover or taken over from a dead one.
type move struct {
	*claim
	mover *Mover
	// rec is the record as it was claimed. Scheduler and Committed change
	// later, so they must be read from the owner.
	rec    record
	result Result

	// A move that was taken over has none of these.
	plan      []podmove.Step
	original  *v1.Pod
	node      string
	minReady  time.Duration
	afterStep func(context.Context, podmove.Step)
}

func (m *move) run(ctx context.Context) (Result, error) {
	defer m.keepAlive(ctx)()
	err := m.advance(ctx)
	if err != nil {
		m.afterStep = nil
	}
	err = errors.Join(err, m.conclude(ctx))
	if err == nil && m.result.Clone == nil {
		err = fmt.Errorf("clone %s ended or was deleted after the original was", m.rec.Clone)
	}
	return m.result, err
}

// advance takes the steps up to and including the one that cannot be undone.
func (m *move) advance(ctx context.Context) error {
	actions := map[podmove.Step]func(context.Context) error{
		podmove.StartClone:       m.startClone,
		podmove.AwaitClone:       m.awaitClone,
		podmove.PauseDeployment:  m.pauseDeployment,
		podmove.DisableScheduler: m.disableScheduler,
		podmove.DeleteOriginal:   m.deleteOriginal,
	}
	for _, step := range m.plan[:slices.Index(m.plan, podmove.DeleteOriginal)+1] {
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("before %s: %w", step, err)
		}
		if err := m.take(ctx, step, actions[step]); err != nil {
			return err
		}
	}
	return nil
}

// conclude ends a move from any state, so success, rollback and recovery all
// take this one path. It does not end with ctx.
func (m *move) conclude(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	err := m.restore(ctx)
	switch {
	case err == nil:
		return m.release(ctx)
	case m.lost.Load():
		// The record may be gone, and with it all trace of what we made.
		ctx, cancel := context.WithTimeout(ctx, m.ttl)
		defer cancel()
		return errors.Join(err, m.mover.sweep(ctx, m.owner.namespace))
	default:
		m.abandon(ctx)
		return fmt.Errorf("the move is left on %v for recovery: %w", m.owner, err)
	}
}

// restore takes the remaining steps, and goes on past a failure where it can.
func (m *move) restore(ctx context.Context) error {
	cloneErr := m.take(ctx, podmove.AdoptClone, m.adoptOrDiscardClone)
	if err := m.take(ctx, podmove.RestoreScheduler, m.restoreScheduler); err != nil {
		// Strays would come back, and a resumed Deployment would roll out.
		return errors.Join(cloneErr, err)
	}
	err := errors.Join(cloneErr, m.take(ctx, podmove.DeleteStrays, m.deleteStrays))
	if m.rec.Deployment != "" {
		err = errors.Join(err, m.take(ctx, podmove.ResumeDeployment, m.resumeDeployment))
	}
	return err
}

func (m *move) take(ctx context.Context, step podmove.Step, action func(context.Context) error) error {
	log := logr.FromContextOrDiscard(ctx).WithValues("step", step, "clone", m.rec.Clone)
	if err := action(ctx); err != nil {
		log.Error(err, "A step of a pod's move failed")
		m.afterStep = nil
		return fmt.Errorf("%s: %w", step, err)
	}
	log.Info("Took a step of a pod's move")
	if m.afterStep != nil {
		m.afterStep(ctx, step)
	}
	return nil
}

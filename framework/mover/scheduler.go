package mover

import (
	"context"
	"errors"

	"github.com/podproof/podproof/reference/podmove"
)

func (m *move) disableScheduler(ctx context.Context) error {
	if err := m.persist(ctx, m.checkAgain); err != nil {
		return err
	}
	return m.changeTemplate(ctx, func(o *owner, rec *record) {
		if current := o.Spec.Template.Spec.SchedulerName; current != podmove.InvalidScheduler {
			rec.Scheduler = current
			o.Spec.Template.Spec.SchedulerName = podmove.InvalidScheduler
		}
	})
}

// checkAgain catches what changed while the clone was starting, such as a new rollout.
func (m *move) checkAgain(ctx context.Context) error {
	o, _, err := m.load(ctx)
	if err != nil {
		return err
	}
	original, err := m.activeOriginal(ctx)
	if err != nil {
		return err
	}
	_, err = m.mover.check(ctx, original, o, m.node)
	if refusal, ok := errors.AsType[*podmove.Refusal](err); ok {
		// A Refusal would promise that nothing was ever changed.
		return errors.New("the move is no longer safe: " + refusal.Reason)
	}
	return err
}

// restoreScheduler leaves alone a scheduler that somebody else has chosen meanwhile.
func (m *move) restoreScheduler(ctx context.Context) error {
	return m.changeTemplate(ctx, func(o *owner, rec *record) {
		if o.Spec.Template.Spec.SchedulerName == podmove.InvalidScheduler {
			o.Spec.Template.Spec.SchedulerName = rec.Scheduler
		}
	})
}

// changeTemplate returns once the controller has observed the change. It syncs
// an owner in one worker at a time, so no pod is made from the old template
// after that. The Deployment controller reads ReplicaSets from the same cache,
// so it has the change too.
func (m *move) changeTemplate(ctx context.Context, edit change) error {
	if err := m.persist(ctx, func(ctx context.Context) error { return m.update(ctx, edit) }); err != nil {
		return err
	}
	return m.await(ctx, m.owner.String()+" to be observed", controllerTimeout, func(ctx context.Context) (bool, error) {
		o, _, err := m.load(ctx)
		return err == nil && o.observed(), err
	})
}

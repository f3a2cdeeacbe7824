package mover

import (
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"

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

func (m *move) deleteStrays(ctx context.Context) error {
	stillOurs := func(error) bool { return !m.lost.Load() }
	err := retry.OnError(strayBackoff, stillOurs, func() error { return m.deleteStraysOnce(ctx) })
	if err != nil || len(m.result.StraysDeleted) == 0 {
		return err
	}
	return m.awaitReplicas(ctx)
}

func (m *move) deleteStraysOnce(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, controllerTimeout)
	defer cancel()
	o, _, err := m.load(ctx)
	if err != nil {
		return err
	}
	pods, err := o.activePods(ctx, m.client)
	if err != nil {
		return err
	}
	var errs []error
	for _, stray := range strays(pods, m.rec.Spared) {
		switch deleted, err := deletePod(ctx, m.client, m.owner.namespace, stray); {
		case err != nil:
			errs = append(errs, fmt.Errorf("deleting pod %s: %w", stray.Name, err))
		case deleted:
			m.result.StraysDeleted = append(m.result.StraysDeleted, stray.Name)
		}
	}
	return errors.Join(errs...)
}

// strays returns the pods that wait for the invalid scheduler, but for the spared ones.
func strays(pods *v1.PodList, spared []podRef) (found []podRef) {
	for _, pod := range podmove.NewPendingInvalidPods(nil, pods, podmove.InvalidScheduler) {
		if ref := (podRef{pod.Name, pod.UID}); !slices.Contains(spared, ref) {
			found = append(found, ref)
		}
	}
	return found
}

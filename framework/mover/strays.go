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

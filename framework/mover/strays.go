package mover

import (
	"context"
	"errors"
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	for _, stray := range podmove.NewPendingInvalidPods(m.spared(), pods, podmove.InvalidScheduler) {
		switch deleted, err := deletePod(ctx, m.client, stray.Namespace, podRef{stray.Name, stray.UID}); {
		case err != nil:
			errs = append(errs, fmt.Errorf("deleting pod %s: %w", stray.Name, err))
		case deleted:
			m.result.StraysDeleted = append(m.result.StraysDeleted, stray.Name)
		}
	}
	return errors.Join(errs...)
}

// spared stands in for the list of pods from before the move.
func (m *move) spared() *v1.PodList {
	var list v1.PodList
	for _, pod := range m.rec.Spared {
		list.Items = append(list.Items, v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: m.owner.namespace, Name: pod.Name, UID: pod.UID}})
	}
	return &list
}

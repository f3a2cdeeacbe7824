package mover

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// sweep deletes the clones and resumes the Deployments of moves that have no
// record, as when the owner was deleted in mid-move.
//
// A record is written before either and removed after both. So if the records
// are read last, whatever lacks one belongs to no live move.
func (m *Mover) sweep(ctx context.Context, namespace string) error {
	pods, err := m.client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("looking for orphaned clones: %w", err)
	}
	paused, err := m.client.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{LabelSelector: pausedForLabel})
	if err != nil {
		return fmt.Errorf("looking for paused Deployments: %w", err)
	}
	recorded, err := m.recordedClones(ctx, namespace)
	if err != nil {
		return fmt.Errorf("looking for unfinished moves: %w", err)
	}
	var errs []error
	for _, pod := range pods.Items {
		if isUnadopted(&pod) && !recorded[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] {
			errs = append(errs, discardClone(ctx, m.client, pod.Namespace, pod.Name))
		}
	}
	for _, d := range paused.Items {
		if clone := d.Labels[pausedForLabel]; !recorded[types.NamespacedName{Namespace: d.Namespace, Name: clone}] {
			errs = append(errs, resume(ctx, m.client, d.Namespace, d.Name, clone))
		}
	}
	return errors.Join(errs...)
}

func (m *Mover) recordedClones(ctx context.Context, namespace string) (map[types.NamespacedName]bool, error) {
	owners, err := claimedOwners(ctx, m.client, namespace)
	if err != nil {
		return nil, err
	}
	clones := map[types.NamespacedName]bool{}
	for _, o := range owners {
		rec, err := o.record()
		if err != nil {
			return nil, err
		}
		clones[types.NamespacedName{Namespace: o.ref.namespace, Name: rec.Clone}] = true
	}
	return clones, nil
}

package mover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	owners, err := claimedOwners(ctx, m.client, namespace)
	if err != nil {
		return fmt.Errorf("looking for unfinished moves: %w", err)
	}
	recorded := func(namespace, clone string) bool {
		return slices.ContainsFunc(owners, func(o *owner) bool { return o.ref.namespace == namespace && o.records(clone) })
	}
	var errs []error
	for _, pod := range pods.Items {
		if isUnadopted(&pod) && !recorded(pod.Namespace, pod.Name) {
			errs = append(errs, discardClone(ctx, m.client, pod.Namespace, pod.Name))
		}
	}
	for _, d := range paused.Items {
		if clone := d.Labels[pausedForLabel]; !recorded(d.Namespace, clone) {
			errs = append(errs, resume(ctx, m.client, d.Namespace, d.Name, clone))
		}
	}
	return errors.Join(errs...)
}

// records reports whether the owner's record is of a clone. One that cannot be
// read may be of any clone that is named after the owner.
func (o *owner) records(clone string) bool {
	if rec, err := o.record(); err == nil {
		return rec.Clone == clone
	}
	return strings.HasPrefix(clone, clonePrefix(o.ref.name))
}

package mover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
)

func (m *move) deleteOriginal(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	if err := m.persist(ctx, m.commit); err != nil {
		return err
	}
	err := m.write(ctx, func(ctx context.Context) error {
		clone, err := m.getClone(ctx)
		if err != nil {
			return err
		}
		if !isReady(clone) {
			return fmt.Errorf("clone %s is no longer Ready: it %s", m.rec.Clone, describe(clone))
		}
		_, err = deletePod(ctx, m.client, m.owner.namespace, m.rec.Original)
		return err
	})
	if err != nil {
		return err
	}
	// An owner that counted both the original and the clone would delete a
	// Ready pod of its own choosing.
	return m.awaitReplicas(ctx)
}

// commit records that if the original is now found missing, the clone is to replace it.
func (m *move) commit(ctx context.Context) error {
	original, err := m.activeOriginal(ctx)
	if err != nil {
		return err
	}
	if ref, _ := ownerRefOf(original); ref != m.owner {
		return fmt.Errorf("the pod no longer belongs to %v", m.owner)
	}
	return m.update(ctx, func(_ *owner, rec *record) { rec.Committed = true })
}

var errOriginalGone = errors.New("the pod ended or was deleted during the move")

// activeOriginal returns errOriginalGone if the original has ended or been deleted.
func (m *move) activeOriginal(ctx context.Context) (*v1.Pod, error) {
	pod, err := getPod(ctx, m.client, m.owner.namespace, m.rec.Original.Name)
	if !isActive(pod) || pod.UID != m.rec.Original.UID {
		return nil, cmp.Or(err, errOriginalGone)
	}
	return pod, nil
}

// adoptOrDiscardClone decides whether the move is finished or undone.
func (m *move) adoptOrDiscardClone(ctx context.Context) error {
	if err := m.write(ctx, m.labelOrDiscardClone); err != nil {
		return err
	}
	if err := m.awaitAdoption(ctx); err != nil || m.result.Clone == nil {
		m.afterStep = nil
		return err
	}
	if err := m.awaitReplicas(ctx); err != nil {
		return err
	}
	// An owner that was scaled down meanwhile may have chosen to delete the clone.
	return m.awaitAdoption(ctx)
}

func (m *move) labelOrDiscardClone(ctx context.Context) error {
	clone, err := m.getClone(ctx)
	if !isUnadopted(clone) {
		return err
	}
	o, rec, err := m.load(ctx)
	if err != nil {
		return err
	}
	original, err := m.activeOriginal(ctx)
	if err != nil && !errors.Is(err, errOriginalGone) {
		return err
	}
	if !rec.Committed || original != nil || !isActive(clone) {
		return discardClone(ctx, m.client, clone.Namespace, clone.Name)
	}
	return ignoreNotFound(apply(ctx, m.client.CoreV1().Pods(clone.Namespace), clone, func() {
		delete(clone.Annotations, unadoptedAnnotation)
		clone.Labels = labels.Merge(clone.Labels, rec.Labels)
		// The owner gives its template's finalizers to every pod.
		clone.Finalizers = sets.List(sets.New(clone.Finalizers...).Insert(o.Spec.Template.Finalizers...))
	}))
}

// awaitAdoption waits until the clone is adopted or gone, and notes which in the result.
func (m *move) awaitAdoption(ctx context.Context) error {
	return m.await(ctx, "the clone to be adopted", controllerTimeout, func(ctx context.Context) (bool, error) {
		clone, err := m.getClone(ctx)
		switch {
		case err != nil:
			return false, err
		case !isActive(clone):
			m.result.Clone = nil
		case metav1.GetControllerOf(clone) == nil:
			return false, nil
		default:
			m.result.Clone = clone
		}
		return true, nil
	})
}

// awaitReplicas waits until the owner has counted the pods that exist, and has
// as many as it wants or reports that it cannot, for lack of quota say.
// Changes to pods raise no generation, so there is no more direct sign.
func (m *move) awaitReplicas(ctx context.Context) error {
	// A paused Deployment still passes on a change of scale.
	if err := m.awaitDeployment(ctx); err != nil {
		return err
	}
	return m.await(ctx, m.owner.String()+" to count its pods", controllerTimeout, func(ctx context.Context) (bool, error) {
		o, _, err := m.load(ctx)
		if err != nil {
			return false, err
		}
		pods, err := o.activePods(ctx, m.client)
		if err != nil {
			return false, err
		}
		counted, failing := o.Status.Replicas, slices.ContainsFunc(o.Status.Conditions, func(c appsv1.ReplicaSetCondition) bool {
			return c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == v1.ConditionTrue
		})
		return o.observed() && int(counted) == len(pods.Items) && (counted == *o.Spec.Replicas || failing), nil
	})
}

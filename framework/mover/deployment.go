package mover

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
)

// pausedForLabel names the move that paused a Deployment. It is written with
// the pause, so a pause without it is the user's. It is a label because a
// Deployment's annotations are copied to its ReplicaSet and never removed.
const pausedForLabel = "podproof.io/paused-for"

func (m *move) pauseDeployment(ctx context.Context) error {
	err := m.write(ctx, func(ctx context.Context) error {
		deployments := m.client.AppsV1().Deployments(m.owner.namespace)
		d, err := deployments.Get(ctx, m.rec.Deployment, metav1.GetOptions{})
		if err != nil || d.Spec.Paused && d.Labels[pausedForLabel] == "" {
			return err
		}
		return apply(ctx, deployments, d, func() {
			d.Spec.Paused = true
			metav1.SetMetaDataLabel(&d.ObjectMeta, pausedForLabel, m.rec.Clone)
		})
	})
	if err != nil {
		return err
	}
	return m.awaitDeployment(ctx)
}

func (m *move) resumeDeployment(ctx context.Context) error {
	err := m.write(ctx, func(ctx context.Context) error {
		return resume(ctx, m.client, m.owner.namespace, m.rec.Deployment, m.rec.Clone)
	})
	if err != nil {
		return err
	}
	return m.awaitDeployment(ctx)
}

// resume resumes a Deployment only if it was paused for the given clone.
func resume(ctx context.Context, client kubernetes.Interface, namespace, name, clone string) error {
	return retry.RetryOnConflict(conflictBackoff, func() error {
		d, err := getDeployment(ctx, client, namespace, name)
		if d == nil || d.Labels[pausedForLabel] != clone {
			return err
		}
		return apply(ctx, client.AppsV1().Deployments(namespace), d, func() {
			d.Spec.Paused = false
			delete(d.Labels, pausedForLabel)
		})
	})
}

// awaitDeployment waits until the Deployment, if there is one, has been observed.
func (m *move) awaitDeployment(ctx context.Context) error {
	if m.rec.Deployment == "" {
		return nil
	}
	return m.await(ctx, "Deployment "+m.rec.Deployment+" to be observed", controllerTimeout, func(ctx context.Context) (bool, error) {
		d, err := getDeployment(ctx, m.client, m.owner.namespace, m.rec.Deployment)
		return err == nil && (d == nil || d.Status.ObservedGeneration >= d.Generation), err
	})
}

package mover

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"github.com/podproof/podproof/reference/podmove"
)

// unadoptedAnnotation marks a clone until it is handed to the owner. A mover
// deletes no clone without it.
const unadoptedAnnotation = "podproof.io/unadopted"

// cloneSuffix is how many random characters end a clone's name.
const cloneSuffix = 5

// cloneName is chosen here and not by the API server, so that it can be
// recorded before the clone exists. It is also a valid label value.
func cloneName(owner string) string {
	return clonePrefix(owner) + rand.String(cloneSuffix)
}

func clonePrefix(owner string) string {
	return strings.TrimRight(owner[:min(len(owner), validation.LabelValueMaxLength-cloneSuffix-1)], ".") + "-"
}

func (m *move) startClone(ctx context.Context) error {
	clone := podmove.Clone(m.original, m.rec.Clone, m.node)
	metav1.SetMetaDataAnnotation(&clone.ObjectMeta, CloneOfAnnotation, m.original.Name)
	metav1.SetMetaDataAnnotation(&clone.ObjectMeta, unadoptedAnnotation, "true")
	return m.write(ctx, func(ctx context.Context) error {
		_, err := m.client.CoreV1().Pods(clone.Namespace).Create(ctx, clone, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			// An earlier attempt may have landed after all.
			if existing, getErr := m.getClone(ctx); existing != nil || getErr != nil {
				return getErr
			}
		}
		return err
	})
}

// getClone returns nil and no error if the clone does not exist.
func (m *move) getClone(ctx context.Context) (*v1.Pod, error) {
	pod, err := getPod(ctx, m.client, m.owner.namespace, m.rec.Clone)
	if pod == nil || pod.Annotations[CloneOfAnnotation] != m.rec.Original.Name {
		return nil, err
	}
	return pod, nil
}

// awaitClone waits until the owner would count the clone as available.
func (m *move) awaitClone(ctx context.Context) error {
	var clone *v1.Pod
	var readySince time.Time
	err := m.await(ctx, "it to be Ready", m.mover.opts.ReadyTimeout+m.minReady, func(ctx context.Context) (bool, error) {
		latest, err := m.getClone(ctx)
		if err != nil {
			return false, err
		}
		if !isActive(latest) {
			clone = nil
			return false, fmt.Errorf("clone %s %s", m.rec.Clone, describe(latest))
		}
		if !isReady(clone) {
			readySince = time.Now()
		}
		clone = latest
		return isReady(clone) && time.Since(readySince) >= m.minReady, nil
	})
	if err != nil && clone != nil {
		return fmt.Errorf("clone %s %s: %w", m.rec.Clone, describe(clone), err)
	}
	return err
}

// describe says what state a pod is in, for a sentence that begins with its name.
func describe(pod *v1.Pod) string {
	if pod == nil || pod.DeletionTimestamp != nil {
		return "was deleted"
	}
	var details []string
	if pod.Status.Reason != "" {
		details = append(details, pod.Status.Reason+": "+pod.Status.Message)
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := status.State.Waiting; waiting != nil {
			details = append(details, "container "+status.Name+": "+waiting.Reason)
		}
	}
	if len(details) == 0 {
		return "is " + string(pod.Status.Phase)
	}
	return fmt.Sprintf("is %s (%s)", pod.Status.Phase, strings.Join(details, "; "))
}

func isUnadopted(pod *v1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && metav1.HasAnnotation(pod.ObjectMeta, unadoptedAnnotation)
}

// discardClone deletes a clone, unless it has been handed to its owner.
func discardClone(ctx context.Context, client kubernetes.Interface, namespace, name string) error {
	return retry.RetryOnConflict(conflictBackoff, func() error {
		clone, err := getPod(ctx, client, namespace, name)
		if !isUnadopted(clone) {
			return err
		}
		return ignoreNotFound(client.CoreV1().Pods(namespace).Delete(ctx, name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{UID: &clone.UID, ResourceVersion: &clone.ResourceVersion},
		}))
	})
}

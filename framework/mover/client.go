package mover

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/client-go/kubernetes"
)

// getPod returns nil and no error if there is no such pod.
func getPod(ctx context.Context, client kubernetes.Interface, namespace, name string) (*v1.Pod, error) {
	pod, err := client.CoreV1().Pods(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	return pod, nil
}

// getDeployment returns nil and no error if there is no such Deployment.
func getDeployment(ctx context.Context, client kubernetes.Interface, namespace, name string) (*appsv1.Deployment, error) {
	d, err := client.AppsV1().Deployments(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	return d, nil
}

// deletePod reports false if the pod was gone already. It never deletes a
// later pod of the same name.
func deletePod(ctx context.Context, client kubernetes.Interface, namespace string, pod podRef) (bool, error) {
	err := client.CoreV1().Pods(namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &pod.UID},
	})
	if apierrors.IsConflict(err) {
		return false, nil
	}
	return err == nil, ignoreNotFound(err)
}

func ignoreNotFound(err error) error {
	return utilerrors.FilterOut(err, apierrors.IsNotFound)
}

// isActive reports whether an owner would count the pod as a replica.
func isActive(pod *v1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && pod.Status.Phase != v1.PodFailed && pod.Status.Phase != v1.PodSucceeded
}

func isReady(pod *v1.Pod) bool {
	return isActive(pod) && slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool {
		return c.Type == v1.PodReady && c.Status == v1.ConditionTrue
	})
}

package existing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"github.com/podproof/podproof/internal/harness/agent"
	"github.com/podproof/podproof/internal/harness/lease"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// sweep removes one run's objects, and nothing else, and waits until they are gone.
func sweep(ctx context.Context, client kubernetes.Interface, run string) error {
	ctx, cancel := context.WithTimeout(ctx, returnTimeout)
	defer cancel()
	// The namespaces go last, because they are how Clean finds a run.
	if err := errors.Join(sweepNodes(ctx, client, run), sweepClasses(ctx, client, run), sweepStorage(ctx, client, run), lease.Revoke(ctx, client, prefixOf(run))); err != nil {
		return err
	}
	return sweepNamespaces(ctx, client, run)
}

func madeBy(run string) metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: testbed.RunLabel + "=" + run}
}

func unlessGone(err error) error {
	return utilerrors.FilterOut(err, apierrors.IsNotFound)
}

// sweepNodes deletes the Node objects that the run made, and takes its labels and taints off the others.
func sweepNodes(ctx context.Context, client kubernetes.Interface, run string) error {
	api := client.CoreV1().Nodes()
	ours := func(key string) bool { return strings.HasPrefix(key, testbed.NodeKeyPrefix+prefixOf(run)) }
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		nodes, err := api.List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, node := range nodes.Items {
			marks := len(node.Labels) + len(node.Spec.Taints)
			maps.DeleteFunc(node.Labels, func(key, _ string) bool { return ours(key) })
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t v1.Taint) bool { return ours(t.Key) })
			if node.Labels[testbed.RunLabel] == run && strings.HasPrefix(node.Name, prefixOf(run)) {
				err = api.Delete(ctx, node.Name, metav1.DeleteOptions{})
			} else if len(node.Labels)+len(node.Spec.Taints) < marks {
				_, err = api.Update(ctx, &node, metav1.UpdateOptions{})
			}
			if err = unlessGone(err); err != nil {
				return err
			}
		}
		return nil
	})
}

func sweepClasses(ctx context.Context, client kubernetes.Interface, run string) error {
	api := client.SchedulingV1().PriorityClasses()
	classes, errs := api.List(ctx, madeBy(run))
	if errs != nil {
		return errs
	}
	for _, class := range classes.Items {
		errs = errors.Join(errs, unlessGone(api.Delete(ctx, class.Name, metav1.DeleteOptions{})))
	}
	return errs
}

// sweepStorage asks no more of a user who may not make such things. A volume goes once its claim has.
func sweepStorage(ctx context.Context, client kubernetes.Interface, run string) error {
	return errors.Join(
		utilerrors.FilterOut(client.CoreV1().PersistentVolumes().DeleteCollection(ctx, metav1.DeleteOptions{}, madeBy(run)), apierrors.IsForbidden),
		utilerrors.FilterOut(client.StorageV1().CSIDrivers().DeleteCollection(ctx, metav1.DeleteOptions{}, madeBy(run)), apierrors.IsForbidden))
}

func sweepNamespaces(ctx context.Context, client kubernetes.Interface, run string) error {
	var left []string
	err := wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		namespaces, errs := client.CoreV1().Namespaces().List(ctx, madeBy(run))
		if errs != nil {
			return false, errs
		}
		left = nil
		for _, namespace := range namespaces.Items {
			left = append(left, namespace.Name)
			if namespace.DeletionTimestamp == nil {
				errs = errors.Join(errs, unlessGone(client.CoreV1().Namespaces().Delete(ctx, namespace.Name, metav1.DeleteOptions{})))
			}
			errs = errors.Join(errs, releasePods(ctx, client, namespace.Name))
		}
		return len(left) == 0, errs
	})
	if err != nil {
		return fmt.Errorf("removing the namespaces %v: %w", left, err)
	}
	return nil
}

// releasePods lets go of the pods that a spec was holding when it was killed.
func releasePods(ctx context.Context, client kubernetes.Interface, namespace string) error {
	api := client.CoreV1().Pods(namespace)
	pods, errs := api.List(ctx, metav1.ListOptions{})
	if errs != nil {
		return errs
	}
	for _, pod := range pods.Items {
		if len(pod.Finalizers) > 0 {
			_, err := api.Patch(ctx, pod.Name, types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{})
			errs = errors.Join(errs, unlessGone(err))
		}
		// With its driver gone, a kubelet stops such a pod and never lets it go.
		if len(pod.Spec.ResourceClaims) > 0 {
			errs = errors.Join(errs, unlessGone(api.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))))
		}
	}
	return errs
}

// Clean removes what runs that died have left, and spares those that live.
func Clean(ctx context.Context, client kubernetes.Interface, out io.Writer) error {
	namespaces, errs := client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: testbed.RunLabel})
	if errs != nil {
		return errs
	}
	var runs []string
	for _, namespace := range namespaces.Items {
		if run := namespace.Labels[testbed.RunLabel]; strings.HasPrefix(namespace.Name, prefixOf(run)) && !slices.Contains(runs, run) {
			runs = append(runs, run)
		}
	}
	if len(runs) == 0 {
		_, _ = fmt.Fprintln(out, "No run has left anything.")
	}
	for _, run := range runs {
		_, _ = fmt.Fprintf(out, "Listening for run %s, for up to %s ...\n", run, agent.Patience)
		alive, err := agent.Base{Client: client, Prefix: prefixOf(run)}.Alive(ctx)
		switch {
		case err != nil:
		case alive:
			_, _ = fmt.Fprintf(out, "Left run %s: it is alive.\n", run)
		default:
			if err = sweep(ctx, client, run); err == nil {
				_, _ = fmt.Fprintf(out, "Removed what run %s left.\n", run)
			}
		}
		errs = errors.Join(errs, err)
	}
	return errs
}

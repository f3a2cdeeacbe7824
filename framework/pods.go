package framework

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/onsi/ginkgo/v2"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

// Pods returns the client for the spec's pods.
func (r *Run) Pods() corev1.PodInterface {
	return r.Client.CoreV1().Pods(r.Namespace)
}

// Build returns a described pod as the spec would create it. On an existing
// cluster its host ports are replaced by free ones, so judge by the history's.
func (r *Run) Build(pod *workload.Pod) *v1.Pod {
	object := pod.Build(r.Namespace, target.Image)
	r.adapt(object)
	return object
}

// Create creates pods and returns their names.
func (r *Run) Create(ctx context.Context, pods ...*workload.Pod) []string {
	ginkgo.GinkgoHelper()
	var names []string
	for _, pod := range pods {
		object := r.Build(pod)
		if object.Spec.NodeName == "" && len(object.Spec.NodeSelector) == 0 {
			ginkgo.Fail(fmt.Sprintf("pod %q is not pinned, so it could land on another spec's node", pod.Name()))
		}
		r.MindPreemption(ctx, object)
		ginkgo.By("Creating pod " + pod.Name())
		_, err := r.Pods().Create(ctx, object, metav1.CreateOptions{})
		Must(err)
		names = append(names, pod.Name())
	}
	return names
}

// MindPreemption ends the spec if a pod that it is about to create could preempt someone else's. Create calls it.
func (r *Run) MindPreemption(ctx context.Context, pod *v1.Pod) {
	ginkgo.GinkgoHelper()
	for _, n := range r.Nodes {
		if preempts(pod) {
			Must(n.stillUnoccupied(ctx))
		}
	}
}

// preempts reports whether the scheduler or the kubelet may evict others to make room for a pod.
func preempts(pod *v1.Pod) bool {
	class := pod.Spec.PriorityClassName
	return strings.HasPrefix(class, "system-") || class != "" && pod.Spec.NodeName == "" && (target.Existing == nil || class != target.Existing.NonPreemptingClass)
}

// Start creates pods, needs them to become Ready, and returns their names.
func (r *Run) Start(ctx context.Context, pods ...*workload.Pod) []string {
	ginkgo.GinkgoHelper()
	names := r.Create(ctx, pods...)
	r.Need(ctx, until.Ready(names...))
	return names
}

// Latest returns a pod's state as it was last recorded, which is empty if it never was.
func (r *Run) Latest(pod string) (s history.State) {
	r.View(func(h *history.History) { s, _ = h.Pod(pod).States.Last() })
	return s
}

// Delete deletes a pod gracefully.
func (r *Run) Delete(ctx context.Context, pod string) {
	ginkgo.GinkgoHelper()
	Must(r.Pods().Delete(ctx, pod, metav1.DeleteOptions{}))
}

// DeleteWithGrace deletes a pod with another grace period than its own. With none, that is by force.
func (r *Run) DeleteWithGrace(ctx context.Context, pod string, seconds int64) {
	ginkgo.GinkgoHelper()
	Must(r.Pods().Delete(ctx, pod, *metav1.NewDeleteOptions(seconds)))
}

// Patch applies a strategic merge patch to a pod, or to one of its subresources.
func (r *Run) Patch(ctx context.Context, pod, patch string, subresource ...string) {
	ginkgo.GinkgoHelper()
	_, err := r.Pods().Patch(ctx, pod, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	Must(err)
}

// Bump raises a pod's generation by one, with a toleration that changes nothing
// else, and returns once that is recorded.
func (r *Run) Bump(ctx context.Context, pod string) {
	ginkgo.GinkgoHelper()
	Must(r.bump(ctx, pod))
	r.sync(ctx)
}

func (r *Run) bump(ctx context.Context, pod string) error {
	r.barriers++
	patch := fmt.Sprintf(`[{"op": "add", "path": "/spec/tolerations/-", "value": {"key": "podproof.io/bump-%d", "operator": "Exists"}}]`, r.barriers)
	_, err := r.Pods().Patch(ctx, pod, types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
	return err
}

// NextSecond waits until a new pod would be younger than every pod so far.
// Creation times count whole seconds, by the API server's clock.
func (r *Run) NextSecond(ctx context.Context) {
	ginkgo.GinkgoHelper()
	r.sync(ctx)
	var youngest metav1.Time
	r.View(func(h *history.History) {
		for _, s := range h.PodsAt(h.Last) {
			if youngest.Before(&s.CreationTimestamp) {
				youngest = s.CreationTimestamp
			}
		}
	})
	Must(poll(ctx, "the API server's clock reaches the next second", func(ctx context.Context) error {
		clock, err := r.Pods().Create(ctx, r.Build(workload.New("clock")), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && !youngest.Before(&clock.CreationTimestamp) {
			return errors.New("it has not moved")
		}
		return err
	}))
}

// removePods deletes the spec's pods, and waits until the kubelets confirm that
// they are gone, so that the next spec finds the nodes empty.
func (r *Run) removePods(ctx context.Context) error {
	return poll(ctx, "the spec's pods are gone", func(ctx context.Context) error {
		pods, err := r.Pods().List(ctx, metav1.ListOptions{})
		if err != nil || len(pods.Items) == 0 {
			return err
		}
		errs := fmt.Errorf("%d are left, such as %s", len(pods.Items), pods.Items[0].Name)
		for _, pod := range pods.Items {
			errs = errors.Join(errs, utilerrors.FilterOut(r.removePod(ctx, pod), apierrors.IsNotFound))
		}
		return errs
	})
}

func (r *Run) removePod(ctx context.Context, pod v1.Pod) error {
	if len(pod.Finalizers) > 0 {
		if _, err := r.Pods().Patch(ctx, pod.Name, types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	grace := int64(1)
	if (history.State{Pod: &pod}).Terminal() || r.kubeletLost {
		grace = 0
	}
	if pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds <= grace {
		return nil
	}
	return r.Pods().Delete(ctx, pod.Name, *metav1.NewDeleteOptions(grace))
}

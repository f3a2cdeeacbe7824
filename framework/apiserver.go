package framework

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/prometheus/common/model"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/podproof/podproof/framework/node"
)

// firstServerPort is beside the API server's own. Each worker has one from there on.
const firstServerPort = 6444

// UseAPIServerWith restarts the kubelet as the client of an API server that has a feature gate turned, until the spec ends.
// That is a second server on the same etcd, as in a rolling change of a control plane, so other specs keep theirs. It needs history.Disposable.
func (n *Node) UseAPIServerWith(ctx context.Context, gate string, on bool) {
	ginkgo.GinkgoHelper()
	n.requireDisposable()
	port := firstServerPort + slices.Index(target.Names(), n.Name)
	Must(n.run.startAPIServer(ctx, port, fmt.Sprintf("--feature-gates=%s=%t", gate, on)))
	kubeconfig, change := node.KubeconfigForPort(port)
	n.hold(ctx, restoreNodes, change)
	n.Configure(ctx, node.KubeletSettings{Kubeconfig: kubeconfig})
	Must(poll(ctx, "the kubelet of "+n.Name+" calls the second API server", func(ctx context.Context) error {
		samples, err := scrape(ctx, n.run.Client, n.proxy("/metrics"), clientRequests)
		if err == nil && !slices.ContainsFunc(samples, func(s *model.Sample) bool { return strings.HasSuffix(string(s.Metric["host"]), ":"+strconv.Itoa(port)) }) {
			err = errors.New("it has sent it no request")
		}
		return err
	}))
}

// startAPIServer runs a copy of the API server's pod, and waits until it is Ready.
func (r *Run) startAPIServer(ctx context.Context, port int, flag string) error {
	pods := r.Client.CoreV1().Pods(metav1.NamespaceSystem)
	first, err := pods.List(ctx, metav1.ListOptions{LabelSelector: "component=kube-apiserver"})
	if err != nil {
		return err
	}
	if len(first.Items) == 0 {
		return errors.New("the API server has no pod to copy")
	}
	second := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "api-server-of-" + r.Namespace}, Spec: first.Items[0].Spec}
	second.Spec.AutomountServiceAccountToken = new(false)
	c := &second.Spec.Containers[0]
	// The Service `kubernetes` is left to the first server.
	c.Command = append(c.Command, flag, fmt.Sprint("--secure-port=", port), "--endpoint-reconciler-type=none")
	c.Ports, c.Resources, c.LivenessProbe, c.StartupProbe = nil, v1.ResourceRequirements{}, nil, nil
	c.ReadinessProbe.HTTPGet.Port = intstr.FromInt(port)
	if _, err := pods.Create(ctx, second, metav1.CreateOptions{}); err != nil {
		return err
	}
	r.onCleanUp(restoreNodes, func(ctx context.Context) error {
		if err := pods.Delete(ctx, second.Name, *metav1.NewDeleteOptions(1)); err != nil {
			return err
		}
		return poll(ctx, "the second API server has gone", func(ctx context.Context) error {
			left, err := pods.List(ctx, metav1.SingleObject(second.ObjectMeta))
			if err == nil && len(left.Items) > 0 {
				err = errors.New("its pod is still there")
			}
			return err
		})
	})
	return poll(ctx, "the second API server is Ready", func(ctx context.Context) error {
		pod, err := pods.Get(ctx, second.Name, metav1.GetOptions{})
		if err == nil && !podutil.IsPodReady(pod) {
			err = fmt.Errorf("its pod is %s", pod.Status.Phase)
		}
		return err
	})
}

package driver

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"

	pods "k8s.io/kubelet/pkg/apis/pods/v1alpha1"

	"github.com/podproof/podproof/internal/witness/cri"
)

// Pods asks the kubelet's Pods API for the pods that name a namespace.
// They stay in protobuf, since Kubernetes' types would slow the start of every container.
func Pods(ctx context.Context, kubeletRoot, namespace string) ([][]byte, error) {
	kubelet, err := cri.Connect(filepath.Join(kubeletRoot, "pods-api", "pods-api.sock"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = kubelet.Close() }()
	list, err := pods.NewPodsClient(kubelet).ListPods(ctx, &pods.ListPodsRequest{})
	return slices.DeleteFunc(list.GetPods(), func(pod []byte) bool { return !bytes.Contains(pod, []byte(namespace)) }), err
}

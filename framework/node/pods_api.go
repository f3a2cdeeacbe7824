package node

import (
	"context"
	"encoding/json"
	"path"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// KubeletPods returns the pods of a namespace as the kubelet's Pods API has them. It needs Prepare, and a node with a Description.
func (w Workloads) KubeletPods(ctx context.Context, namespace string) ([]v1.Pod, error) {
	out, err := w.node.Run(ctx, `exec "$@"`, path.Join(w.dir, protocol.Program), protocol.Pods, w.node.Description.KubeletRoot, namespace)
	var encoded [][]byte
	if err == nil {
		err = json.Unmarshal([]byte(out), &encoded)
	}
	pods := make([]v1.Pod, len(encoded))
	for i := range pods {
		if err := pods[i].Unmarshal(encoded[i]); err != nil {
			return nil, err
		}
	}
	return pods, err
}

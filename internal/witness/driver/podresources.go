package driver

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/podproof/podproof/internal/witness/cri"
)

// PodResources asks the kubelet, as a monitor of devices does, what the pods of a namespace hold.
// It returns each one's CPUs and devices, with commas between them, and leaves out those that hold none. Bytes of memory are under POD/memory.
func PodResources(ctx context.Context, kubeletRoot, namespace string) (map[string]string, error) {
	kubelet, err := cri.Connect(filepath.Join(kubeletRoot, "pod-resources", "kubelet.sock"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = kubelet.Close() }()
	list, err := podresources.NewPodResourcesListerClient(kubelet).List(ctx, &podresources.ListPodResourcesRequest{})
	if err != nil {
		return nil, err
	}
	byPod := map[string]string{}
	for _, pod := range list.PodResources {
		var held []string
		for _, c := range pod.Containers {
			for _, cpu := range c.CpuIds {
				held = append(held, fmt.Sprint(cpu))
			}
			for _, block := range c.Memory {
				if pod.Namespace == namespace {
					byPod[pod.Name+"/"+block.MemoryType] = fmt.Sprint(block.Size)
				}
			}
			for _, resource := range c.Devices {
				held = append(held, resource.DeviceIds...)
			}
		}
		if slices.Sort(held); pod.Namespace == namespace && len(held) > 0 {
			byPod[pod.Name] = strings.Join(held, ",")
		}
	}
	return byPod, nil
}

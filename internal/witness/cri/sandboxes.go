package cri

import (
	"context"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// LiveSandboxes counts, by the name of each pod of a namespace, its sandboxes that are ready. Of pods that have had one name, it takes the highest count.
func LiveSandboxes(ctx context.Context, endpoint, namespace string) (map[string]int, error) {
	connection, err := Connect(endpoint)
	if err != nil {
		return nil, err
	}
	defer func() { _ = connection.Close() }()
	list, err := runtimeapi.NewRuntimeServiceClient(connection).ListPodSandbox(ctx, &runtimeapi.ListPodSandboxRequest{})
	byPod, byName := map[subject]int{}, map[string]int{}
	for _, sandbox := range list.GetItems() {
		if about := labelled(sandbox.Labels); about.namespace == namespace && sandbox.State == runtimeapi.PodSandboxState_SANDBOX_READY {
			byPod[about]++
			byName[about.pod] = max(byName[about.pod], byPod[about])
		}
	}
	return byName, err
}

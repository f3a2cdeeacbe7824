package cri

import (
	"context"
	"fmt"
	"io"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// PrintOwners prints a line for each sandbox and container of the runtime: which of the two it is, its pod's UID, and its ID.
func PrintOwners(ctx context.Context, out io.Writer, endpoint string) error {
	connection, err := Connect(endpoint)
	if err != nil {
		return err
	}
	defer func() { _ = connection.Close() }()
	client := runtimeapi.NewRuntimeServiceClient(connection)
	sandboxes, err := client.ListPodSandbox(ctx, &runtimeapi.ListPodSandboxRequest{})
	if err != nil {
		return err
	}
	containers, err := client.ListContainers(ctx, &runtimeapi.ListContainersRequest{})
	if err != nil {
		return err
	}
	var lines []byte
	for _, s := range sandboxes.Items {
		lines = fmt.Appendln(lines, "sandbox", s.Labels[uidLabel], s.Id)
	}
	for _, c := range containers.Containers {
		lines = fmt.Appendln(lines, "container", c.Labels[uidLabel], c.Id)
	}
	_, err = out.Write(lines)
	return err
}

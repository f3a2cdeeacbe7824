// Package cri asks a node's container runtime what it has, as the kubelet does, and stands between the two as a proxy.
// It is part of the witness.
package cri

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// The labels that the kubelet gives each container.
const (
	namespaceLabel = "io.kubernetes.pod.namespace"
	podLabel       = "io.kubernetes.pod.name"
	uidLabel       = "io.kubernetes.pod.uid"
	containerLabel = "io.kubernetes.container.name"
)

// maxAnswer is the kubelet's own limit.
const maxAnswer = 16 << 20

// Container is history.RuntimeContainer, without that package's imports.
type Container struct {
	Pod       string `json:"pod"`
	Container string `json:"container"`
	ID        string `json:"id"`
	Running   bool   `json:"running"`
	Exited    bool   `json:"exited"`
	ExitCode  int32  `json:"exitCode"`
}

// Connect returns a client of a local socket, such as the runtime's.
func Connect(endpoint string, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	return grpc.NewClient("unix:"+strings.TrimPrefix(endpoint, "unix://"),
		append(options, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxAnswer)))...)
}

// RemoveExited removes the runs of one container that have exited, and fails if there are none.
func RemoveExited(ctx context.Context, endpoint, namespace, pod, container string) error {
	all, err := Containers(ctx, endpoint, namespace)
	exited := slices.DeleteFunc(all, func(c Container) bool {
		return namespace == "" || c.Pod != pod || c.Container != container || !c.Exited
	})
	if err != nil || len(exited) == 0 {
		return cmp.Or(err, fmt.Errorf("the runtime has no container %s of pod %s that has exited", container, pod))
	}
	connection, err := Connect(endpoint)
	if err != nil {
		return err
	}
	defer func() { _ = connection.Close() }()
	for _, c := range exited {
		if _, err := runtimeapi.NewRuntimeServiceClient(connection).RemoveContainer(ctx, &runtimeapi.RemoveContainerRequest{ContainerId: c.ID}); err != nil {
			return err
		}
	}
	return nil
}

// Containers returns the containers of one Kubernetes namespace, or of all if it is empty, oldest first.
func Containers(ctx context.Context, endpoint, namespace string) ([]Container, error) {
	connection, err := Connect(endpoint)
	if err != nil {
		return nil, err
	}
	defer func() { _ = connection.Close() }()
	client := runtimeapi.NewRuntimeServiceClient(connection)
	request := &runtimeapi.ListContainersRequest{}
	if namespace != "" {
		request.Filter = &runtimeapi.ContainerFilter{LabelSelector: map[string]string{namespaceLabel: namespace}}
	}
	list, err := client.ListContainers(ctx, request)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(list.Containers, func(a, b *runtimeapi.Container) int { return cmp.Compare(a.CreatedAt, b.CreatedAt) })

	containers := []Container{}
	for _, listed := range list.Containers {
		// Other people's pods stay out of a history, even if a runtime ignores the filter.
		if namespace != "" && listed.Labels[namespaceLabel] != namespace {
			continue
		}
		c := Container{
			Pod: listed.Labels[podLabel], Container: listed.GetMetadata().GetName(), ID: listed.Id,
			Running: listed.State == runtimeapi.ContainerState_CONTAINER_RUNNING, Exited: listed.State == runtimeapi.ContainerState_CONTAINER_EXITED,
		}
		if c.Exited {
			answer, err := client.ContainerStatus(ctx, &runtimeapi.ContainerStatusRequest{ContainerId: c.ID})
			if status.Code(err) == codes.NotFound {
				continue
			} else if err != nil {
				// Not every runtime has that code for a container that is gone.
				if now, listErr := client.ListContainers(ctx, request); listErr == nil &&
					!slices.ContainsFunc(now.Containers, func(other *runtimeapi.Container) bool { return other.Id == c.ID }) {
					continue
				}
				return nil, err
			}
			c.ExitCode = answer.GetStatus().GetExitCode()
		}
		containers = append(containers, c)
	}
	return containers, nil
}

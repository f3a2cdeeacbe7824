package cri

import (
	"context"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// subject is what a call is about. It is empty for the node as a whole.
type subject struct{ namespace, pod, uid, container string }

// subjects finds the pods behind the runtime's IDs, and remembers them for calls that come after a removal.
type subjects struct {
	client runtimeapi.RuntimeServiceClient
	byID   sync.Map
}

func (s *subjects) of(ctx context.Context, method string, unread *message) subject {
	kind, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName("runtime.v1." + method + "Request"))
	if err != nil {
		return subject{}
	}
	request := kind.New().Interface()
	if proto.Unmarshal(unread.ProtoReflect().GetUnknown(), request) != nil {
		return subject{}
	}
	switch r := request.(type) {
	case *runtimeapi.RunPodSandboxRequest:
		return labelled(r.GetConfig().GetLabels())
	case *runtimeapi.CreateContainerRequest:
		return labelled(r.GetConfig().GetLabels())
	case *runtimeapi.PullImageRequest:
		return labelled(r.GetSandboxConfig().GetLabels())
	case interface{ GetContainerId() string }:
		return s.withID(ctx, r.GetContainerId(), s.containerLabels)
	case interface{ GetPodSandboxId() string }:
		return s.withID(ctx, r.GetPodSandboxId(), s.sandboxLabels)
	}
	return subject{}
}

func labelled(labels map[string]string) subject {
	return subject{namespace: labels[namespaceLabel], pod: labels[podLabel], uid: labels[uidLabel], container: labels[containerLabel]}
}

func (s *subjects) withID(ctx context.Context, id string, labelsOf func(context.Context, string) map[string]string) subject {
	if known, is := s.byID.Load(id); is {
		return known.(subject)
	}
	found := labelled(labelsOf(ctx, id))
	if found.pod != "" {
		s.byID.Store(id, found)
	}
	return found
}

// containerLabels and sandboxLabels return none if the runtime does not answer, and the call will then fail by itself.
func (s *subjects) containerLabels(ctx context.Context, id string) map[string]string {
	answer, _ := s.client.ContainerStatus(ctx, &runtimeapi.ContainerStatusRequest{ContainerId: id})
	return answer.GetStatus().GetLabels()
}

func (s *subjects) sandboxLabels(ctx context.Context, id string) map[string]string {
	answer, _ := s.client.PodSandboxStatus(ctx, &runtimeapi.PodSandboxStatusRequest{PodSandboxId: id})
	return answer.GetStatus().GetLabels()
}

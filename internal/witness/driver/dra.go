package driver

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"google.golang.org/grpc"
	health "k8s.io/kubelet/pkg/apis/dra-health/v1alpha1"
	dra "k8s.io/kubelet/pkg/apis/dra/v1"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// claims prepares, for each claim, one device of the claim's name, and tells the runtime of it through CDI.
type claims struct {
	dra.UnimplementedDRAPluginServer
	Driver
}

const cdiSpec = `{"cdiVersion": "0.5.0", "kind": %q, "devices": [{"name": %q, "containerEdits": {"env": [%q], "deviceNodes": [{"path": %q, "hostPath": %q}]}}]}`

func (d Driver) serveDRA() error {
	server := grpc.NewServer()
	dra.RegisterDRAPluginServer(server, claims{Driver: d})
	health.RegisterDRAResourceHealthServer(server, claimHealth{Driver: d})
	return registrar{Driver: d, pluginType: registration.DRAPlugin, versions: []string{dra.DRAPluginService, health.DRAResourceHealthService}}.serve(server)
}

func (c claims) NodePrepareResources(ctx context.Context, r *dra.NodePrepareResourcesRequest) (*dra.NodePrepareResourcesResponse, error) {
	answers := map[string]*dra.NodePrepareResourceResponse{}
	for _, claim := range r.Claims {
		device := &dra.Device{PoolName: c.Node, DeviceName: claim.Name, CdiDeviceIds: []string{c.cdiKind() + "=" + claim.Name}}
		answers[claim.Uid] = &dra.NodePrepareResourceResponse{Devices: []*dra.Device{device}}
		if err := c.answer(ctx, protocol.Call{Method: protocol.Prepare, Object: claim.Name}, func() error { return c.describe(claim.Name) }); err != nil {
			answers[claim.Uid] = &dra.NodePrepareResourceResponse{Error: err.Error()}
		}
	}
	return &dra.NodePrepareResourcesResponse{Claims: answers}, nil
}

func (c claims) NodeUnprepareResources(ctx context.Context, r *dra.NodeUnprepareResourcesRequest) (*dra.NodeUnprepareResourcesResponse, error) {
	answers := map[string]*dra.NodeUnprepareResourceResponse{}
	for _, claim := range r.Claims {
		answers[claim.Uid] = &dra.NodeUnprepareResourceResponse{}
		if err := c.answer(ctx, protocol.Call{Method: protocol.Unprepare, Object: claim.Name}, func() error { return os.RemoveAll(c.cdiFile(claim.Name)) }); err != nil {
			answers[claim.Uid].Error = err.Error()
		}
	}
	return &dra.NodeUnprepareResourcesResponse{Claims: answers}, nil
}

func (c claims) cdiKind() string { return c.Name + "/device" }

func (c claims) cdiFile(device string) string {
	return filepath.Join("/run/cdi", c.Name+"-"+device+".json")
}

// describe gives the file its name last, since the runtime may read it at any time.
func (c claims) describe(device string) error {
	file := c.cdiFile(device)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	spec := fmt.Appendf(nil, cdiSpec, c.cdiKind(), device, protocol.DeviceEnv+device+"=yes", protocol.DeviceNode+device, os.DevNull)
	if err := os.WriteFile(file+".draft", spec, 0o644); err != nil {
		return err
	}
	return os.Rename(file+".draft", file)
}

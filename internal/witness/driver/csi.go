package driver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// volumes serves folders, which it mounts as a driver would a disk. A volume's ID is a namespace, a dot and its name.
type volumes struct {
	csi.UnimplementedNodeServer
	Driver
}

var errNotStaged = errors.New("the volume is not staged")

func (d Driver) serveCSI() error {
	server := grpc.NewServer()
	csi.RegisterNodeServer(server, volumes{Driver: d})
	return registrar{Driver: d, pluginType: registration.CSIPlugin, version: "1.0.0"}.serve(server)
}

func (v volumes) NodeGetInfo(context.Context, *csi.NodeGetInfoRequest) (*csi.NodeGetInfoResponse, error) {
	return &csi.NodeGetInfoResponse{NodeId: v.Node}, nil
}

func (volumes) NodeGetCapabilities(context.Context, *csi.NodeGetCapabilitiesRequest) (*csi.NodeGetCapabilitiesResponse, error) {
	stages := &csi.NodeServiceCapability_Rpc{Rpc: &csi.NodeServiceCapability_RPC{Type: csi.NodeServiceCapability_RPC_STAGE_UNSTAGE_VOLUME}}
	return &csi.NodeGetCapabilitiesResponse{Capabilities: []*csi.NodeServiceCapability{{Type: stages}}}, nil
}

func (v volumes) NodeStageVolume(ctx context.Context, r *csi.NodeStageVolumeRequest) (*csi.NodeStageVolumeResponse, error) {
	return &csi.NodeStageVolumeResponse{}, v.answer(ctx, volumeCall(protocol.Stage, r.VolumeId, ""), func() error {
		if r.GetVolumeCapability().GetBlock() != nil {
			return v.stageBlock(r.VolumeId)
		}
		if err := os.MkdirAll(v.data(r.VolumeId), 0o755); err != nil {
			return err
		}
		return v.mount(r.VolumeId, v.data(r.VolumeId), r.StagingTargetPath)
	})
}

func (v volumes) NodePublishVolume(ctx context.Context, r *csi.NodePublishVolumeRequest) (*csi.NodePublishVolumeResponse, error) {
	return &csi.NodePublishVolumeResponse{}, v.answer(ctx, volumeCall(protocol.Publish, r.VolumeId, r.TargetPath), func() error {
		if r.GetVolumeCapability().GetBlock() != nil {
			return v.publishBlock(r.VolumeId, r.TargetPath)
		}
		if !v.mounted(r.VolumeId, r.StagingTargetPath) {
			return errNotStaged
		}
		return v.mount(r.VolumeId, r.StagingTargetPath, r.TargetPath)
	})
}

func (v volumes) NodeUnpublishVolume(ctx context.Context, r *csi.NodeUnpublishVolumeRequest) (*csi.NodeUnpublishVolumeResponse, error) {
	return &csi.NodeUnpublishVolumeResponse{}, v.answer(ctx, volumeCall(protocol.Unpublish, r.VolumeId, r.TargetPath), func() error {
		if err := v.unmount(r.VolumeId, r.TargetPath); err != nil {
			return err
		}
		if err := os.Remove(r.TargetPath); !errors.Is(err, os.ErrNotExist) {
			return err
		}
		return nil
	})
}

func (v volumes) NodeUnstageVolume(ctx context.Context, r *csi.NodeUnstageVolumeRequest) (*csi.NodeUnstageVolumeResponse, error) {
	return &csi.NodeUnstageVolumeResponse{}, v.answer(ctx, volumeCall(protocol.Unstage, r.VolumeId, ""), func() error {
		if v.isBlock(r.VolumeId) {
			return v.unstageBlock(r.VolumeId)
		}
		return v.unmount(r.VolumeId, r.StagingTargetPath)
	})
}

// volumeCall takes the pod from the path that a volume is published at.
func volumeCall(method, id, target string) protocol.Call {
	_, name, _ := strings.Cut(id, ".")
	_, inPods, _ := strings.Cut(target, "/pods/")
	uid, _, _ := strings.Cut(inPods, "/")
	if strings.Contains(target, "/volumeDevices/publish/") {
		uid = filepath.Base(target)
	}
	return protocol.Call{Method: method, Object: name, PodUID: uid}
}

func (v volumes) data(id string) string {
	return filepath.Join(v.Dir, v.Name, filepath.Base(id))
}

func (v volumes) mounted(id, at string) bool {
	data, dataErr := os.Stat(v.data(id))
	there, thereErr := os.Stat(at)
	return dataErr == nil && thereErr == nil && os.SameFile(data, there)
}

func (v volumes) mount(id, from, at string) error {
	if v.mounted(id, at) {
		return nil
	}
	if err := os.MkdirAll(at, 0o755); err != nil {
		return err
	}
	// Were it shared, a mount on one path of the volume would appear on the others.
	return run("mount", "--bind", "--make-private", from, at)
}

func (v volumes) unmount(id, at string) error {
	if !v.mounted(id, at) && !isDevice(at) {
		return nil
	}
	return run("umount", at)
}

func run(program string, args ...string) error {
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, out)
	}
	return nil
}

package driver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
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
	return registrar{Driver: d, pluginType: registration.CSIPlugin, versions: []string{"1.0.0"}}.serve(server)
}

func (v volumes) NodeGetInfo(context.Context, *csi.NodeGetInfoRequest) (*csi.NodeGetInfoResponse, error) {
	return &csi.NodeGetInfoResponse{NodeId: v.Node}, nil
}

func (volumes) NodeGetCapabilities(context.Context, *csi.NodeGetCapabilitiesRequest) (*csi.NodeGetCapabilitiesResponse, error) {
	var response csi.NodeGetCapabilitiesResponse
	for _, can := range []csi.NodeServiceCapability_RPC_Type{csi.NodeServiceCapability_RPC_STAGE_UNSTAGE_VOLUME, csi.NodeServiceCapability_RPC_EXPAND_VOLUME} {
		response.Capabilities = append(response.Capabilities, &csi.NodeServiceCapability{Type: &csi.NodeServiceCapability_Rpc{Rpc: &csi.NodeServiceCapability_RPC{Type: can}}})
	}
	return &response, nil
}

// answer gives a failure the code of a call that may have done its work, which a kubelet must then undo, unless a spec has it final.
func (v volumes) answer(ctx context.Context, call protocol.Call, work func() error) error {
	switch err := v.Driver.answer(ctx, call, work); {
	case err == nil:
		return nil
	case v.lists(protocol.FinalFile, call.Object):
		return status.Error(codes.Internal, err.Error())
	default:
		return status.Error(codes.Unavailable, err.Error())
	}
}

type setUpRequest interface {
	GetVolumeContext() map[string]string
	GetPublishContext() map[string]string
	GetSecrets() map[string]string
	GetVolumeCapability() *csi.VolumeCapability
}

// complete fails for a request that lacks what a real driver would need to find its disk and mount it.
func complete(r setUpRequest) error {
	switch mount := r.GetVolumeCapability().GetMount(); {
	case r.GetVolumeContext()[protocol.Passed] == "":
		return errors.New("the request lacks the volume's attributes")
	case r.GetVolumeContext()["csi.storage.k8s.io/ephemeral"] == "true":
	case r.GetVolumeContext()[protocol.HasSecret] != "" && r.GetSecrets()[protocol.Passed] == "":
		return errors.New("the request lacks the volume's secret")
	case r.GetPublishContext()[protocol.Passed] == "":
		return errors.New("the request lacks the attachment's metadata")
	case mount != nil && (mount.FsType != protocol.FSType || !slices.Contains(mount.MountFlags, protocol.MountOption)):
		return errors.New("the request lacks the volume's type of file system, or its mount options")
	}
	return nil
}

func (v volumes) NodeExpandVolume(ctx context.Context, r *csi.NodeExpandVolumeRequest) (*csi.NodeExpandVolumeResponse, error) {
	size := r.GetCapacityRange().GetRequiredBytes()
	return &csi.NodeExpandVolumeResponse{CapacityBytes: size}, v.answer(ctx, volumeCall(protocol.Expand, r.VolumeId, ""), func() error {
		if !v.mounted(r.VolumeId, r.VolumePath) {
			return errors.New("the volume is not at that path")
		}
		return os.WriteFile(filepath.Join(v.data(r.VolumeId), protocol.SizeFile), fmt.Append(nil, size), 0o644)
	})
}

func (v volumes) NodeStageVolume(ctx context.Context, r *csi.NodeStageVolumeRequest) (*csi.NodeStageVolumeResponse, error) {
	return &csi.NodeStageVolumeResponse{}, v.answer(ctx, volumeCall(protocol.Stage, r.VolumeId, ""), func() error {
		if err := complete(r); err != nil {
			return err
		}
		if r.GetVolumeCapability().GetBlock() != nil {
			return v.stageBlock(r.VolumeId)
		}
		return v.mountData(r.VolumeId, r.StagingTargetPath)
	})
}

func (v volumes) NodePublishVolume(ctx context.Context, r *csi.NodePublishVolumeRequest) (*csi.NodePublishVolumeResponse, error) {
	call := volumeCall(protocol.Publish, r.VolumeId, r.TargetPath)
	return &csi.NodePublishVolumeResponse{}, v.answer(ctx, call, func() error {
		if r.VolumeContext["csi.storage.k8s.io/pod.uid"] != call.PodUID {
			return errors.New("the request does not name its pod")
		}
		if want := call.Object == protocol.Inline || call.Object == protocol.Guarded; r.Readonly != want {
			return fmt.Errorf("the request has readonly=%t", r.Readonly)
		}
		if err := complete(r); err != nil {
			return err
		}
		if call.Object == protocol.Inline {
			return v.mountData(r.VolumeId, r.TargetPath)
		}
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
	_, name, named := strings.Cut(id, ".")
	if !named {
		name = protocol.Inline // The kubelet has made its ID up.
	}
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

func (v volumes) mountData(id, at string) error {
	if err := os.MkdirAll(v.data(id), 0o755); err != nil {
		return err
	}
	return v.mount(id, v.data(id), at)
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

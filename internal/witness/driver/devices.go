package driver

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	plugin "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"

	"github.com/podproof/podproof/internal/witness/cri"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// devices serves protocol.Devices as protocol.DeviceResource.
type devices struct {
	plugin.UnimplementedDevicePluginServer
	Driver
}

var pluginOptions = &plugin.DevicePluginOptions{GetPreferredAllocationAvailable: true, PreStartRequired: true}

// serveDevices registers anew each time that its socket goes, which is how a plugin learns that the kubelet has restarted.
func (d Driver) serveDevices() error {
	socket := plugin.DevicePluginPath + d.Name + ".sock"
	for {
		listener, err := listen(socket)
		if err != nil {
			return err
		}
		server := grpc.NewServer()
		plugin.RegisterDevicePluginServer(server, devices{Driver: d})
		go func() { _ = server.Serve(listener) }() // It ends with Stop.
		registered := false
		for range time.Tick(20 * time.Millisecond) { // After a power cut, it must be back before the kubelet admits its pods.
			if _, err := os.Stat(socket); err != nil {
				break
			}
			registered = registered || d.register() == nil
		}
		server.Stop()
	}
}

func (d Driver) register() error {
	kubelet, err := cri.Connect(plugin.KubeletSocket)
	if err != nil {
		return err
	}
	defer func() { _ = kubelet.Close() }()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	_, err = plugin.NewRegistrationClient(kubelet).Register(ctx,
		&plugin.RegisterRequest{Version: plugin.Version, Endpoint: d.Name + ".sock", ResourceName: protocol.DeviceResource, Options: pluginOptions})
	return err
}

func (devices) GetDevicePluginOptions(context.Context, *plugin.Empty) (*plugin.DevicePluginOptions, error) {
	return pluginOptions, nil
}

func (d devices) ListAndWatch(_ *plugin.Empty, stream plugin.DevicePlugin_ListAndWatchServer) error {
	// The line comes first, so that it is before the start of any container that the list lets run.
	if err := (protocol.Call{Driver: d.Kind, Method: protocol.ListAndWatch}).Journal(d.Dir); err != nil {
		return err
	}
	var sent []*plugin.Device
	for tick := time.Tick(200 * time.Millisecond); stream.Context().Err() == nil; <-tick {
		now := d.health()
		if slices.EqualFunc(sent, now, func(a, b *plugin.Device) bool { return a.Health == b.Health }) {
			continue
		}
		if sent = now; stream.Send(&plugin.ListAndWatchResponse{Devices: sent}) != nil {
			break // The kubelet has gone.
		}
	}
	return nil
}

func (d devices) health() []*plugin.Device {
	// A kubelet must neither count this one as allocatable nor offer it, and GetPreferredAllocation would pick it first.
	list := []*plugin.Device{{ID: protocol.BrokenDevice, Health: plugin.Unhealthy}}
	for _, id := range protocol.Devices {
		device := &plugin.Device{ID: id, Health: plugin.Healthy}
		if d.lists(protocol.UnhealthyFile, id) {
			device.Health = plugin.Unhealthy
		}
		list = append(list, device)
	}
	return list
}

// GetPreferredAllocation picks the first devices, so that a kubelet which has forgotten their holders hands them out twice every time.
func (devices) GetPreferredAllocation(_ context.Context, r *plugin.PreferredAllocationRequest) (*plugin.PreferredAllocationResponse, error) {
	var response plugin.PreferredAllocationResponse
	for _, c := range r.ContainerRequests {
		offered := slices.Sorted(slices.Values(c.AvailableDeviceIDs))
		response.ContainerResponses = append(response.ContainerResponses,
			&plugin.ContainerPreferredAllocationResponse{DeviceIDs: offered[:min(int(c.AllocationSize), len(offered))]})
	}
	return &response, nil
}

func (d devices) Allocate(_ context.Context, r *plugin.AllocateRequest) (*plugin.AllocateResponse, error) {
	var response plugin.AllocateResponse
	var all []string
	for _, c := range r.ContainerRequests {
		given := &plugin.ContainerAllocateResponse{Envs: map[string]string{}}
		for _, id := range c.DevicesIds {
			given.Envs[protocol.DeviceEnv+id] = "yes"
			// In a node that is a container on cgroup v1, crun is refused when it allows a device. A mount needs no such rule.
			if _, err := exec.LookPath("crun"); err == nil {
				given.Mounts = append(given.Mounts, &plugin.Mount{HostPath: os.DevNull, ContainerPath: protocol.DeviceNode + id})
				continue
			}
			given.Devices = append(given.Devices, &plugin.DeviceSpec{HostPath: os.DevNull, ContainerPath: protocol.DeviceNode + id, Permissions: "rw"})
		}
		response.ContainerResponses, all = append(response.ContainerResponses, given), append(all, c.DevicesIds...)
	}
	slices.Sort(all)
	return &response, protocol.Call{Driver: d.Kind, Method: protocol.Allocate, Object: strings.Join(all, ",")}.Journal(d.Dir)
}

func (d devices) PreStartContainer(_ context.Context, r *plugin.PreStartContainerRequest) (*plugin.PreStartContainerResponse, error) {
	all := slices.Sorted(slices.Values(r.DevicesIds))
	return &plugin.PreStartContainerResponse{}, protocol.Call{Driver: d.Kind, Method: protocol.PreStart, Object: strings.Join(all, ",")}.Journal(d.Dir)
}

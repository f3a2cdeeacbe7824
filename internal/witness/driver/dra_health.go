package driver

import (
	"time"

	health "k8s.io/kubelet/pkg/apis/dra-health/v1alpha1"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// claimHealth reports on the device of the claim protocol.Monitored.
type claimHealth struct {
	health.UnimplementedDRAResourceHealthServer
	Driver
}

// healthLasts is longer than any spec, so that a kubelet has no cause to forget a report.
const healthLasts = time.Hour

func (c claimHealth) NodeWatchResources(_ *health.NodeWatchResourcesRequest, stream health.DRAResourceHealth_NodeWatchResourcesServer) error {
	sent := health.HealthStatus_UNKNOWN
	for tick := time.Tick(200 * time.Millisecond); stream.Context().Err() == nil; <-tick {
		device := &health.DeviceHealth{
			Device: &health.DeviceIdentifier{PoolName: c.Node, DeviceName: protocol.Monitored}, Health: health.HealthStatus_HEALTHY,
			LastUpdatedTime: time.Now().Unix(), HealthCheckTimeoutSeconds: int64(healthLasts.Seconds()),
		}
		if c.lists(protocol.UnhealthyFile, protocol.Monitored) {
			device.Health = health.HealthStatus_UNHEALTHY
		}
		if device.Health == sent {
			continue
		}
		if sent = device.Health; stream.Send(&health.NodeWatchResourcesResponse{Devices: []*health.DeviceHealth{device}}) != nil {
			break // The kubelet has gone.
		}
	}
	return nil
}

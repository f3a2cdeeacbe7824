package workload

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// ListsDevices has each run journal the devices that it was given.
func ListsDevices() Option {
	return func(c *v1.Container) { setEnv(c, protocol.WantsDevicesEnv, "yes") }
}

// Devices asks for devices of podproof's device plugin. Each run journals those that it was given.
func Devices(count int) Option {
	return func(c *v1.Container) {
		c.Resources.Limits = v1.ResourceList{protocol.DeviceResource: *resource.NewQuantity(int64(count), resource.DecimalSI)}
		ListsDevices()(c)
	}
}

// ResourceClaim gives a claim to the containers that the pod has so far. Each run journals the devices that it was given.
func (p *Pod) ResourceClaim(name string) *Pod {
	spec := &p.pod.Spec
	spec.ResourceClaims = append(spec.ResourceClaims, v1.PodResourceClaim{Name: name, ResourceClaimName: &name})
	for _, c := range containersOf(spec) {
		c.Resources.Claims = append(c.Resources.Claims, v1.ResourceClaim{Name: name})
		ListsDevices()(c)
	}
	return p
}

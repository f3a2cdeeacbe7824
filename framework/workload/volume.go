package workload

import (
	"path"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// EmptyDir adds an emptyDir, which the containers that the pod has so far mount
// at /volumes/NAME. Each journals whether it is new, kept or lost.
func (p *Pod) EmptyDir(name string, medium v1.StorageMedium) *Pod {
	return p.mount(name, v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{Medium: medium}})
}

// VolumeClaim is EmptyDir for the PersistentVolumeClaim of that name.
func (p *Pod) VolumeClaim(name string) *Pod {
	return p.mount(name, v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: name}})
}

// BlockClaim is VolumeClaim for a block volume, which the containers get as a device.
func (p *Pod) BlockClaim(name string) *Pod {
	for _, c := range containersOf(&p.VolumeClaim(name).pod.Spec) {
		last := len(c.VolumeMounts) - 1
		c.VolumeDevices = append(c.VolumeDevices, v1.VolumeDevice{Name: name, DevicePath: "/dev/" + name})
		c.VolumeMounts = c.VolumeMounts[:last]
	}
	return p
}

func (p *Pod) mount(name string, source v1.VolumeSource) *Pod {
	spec := &p.pod.Spec
	spec.Volumes = append(spec.Volumes, v1.Volume{Name: name, VolumeSource: source})
	for _, c := range containersOf(spec) {
		c.VolumeMounts = append(c.VolumeMounts, v1.VolumeMount{Name: name, MountPath: path.Join("/volumes", name)})
	}
	return p
}

// watchVolumes tells a container where it can write to each emptyDir and claim.
func watchVolumes(c *v1.Container, volumes []v1.Volume) {
	var lines []string
	for _, v := range volumes {
		i := slices.IndexFunc(c.VolumeMounts, func(m v1.VolumeMount) bool { return m.Name == v.Name && !m.ReadOnly })
		// The API server makes an emptyDir of a volume with no source.
		if i >= 0 && (v.EmptyDir != nil || v.PersistentVolumeClaim != nil || v.VolumeSource == v1.VolumeSource{}) {
			lines = append(lines, v.Name+" "+path.Join("/", c.VolumeMounts[i].MountPath))
		}
	}
	for _, device := range c.VolumeDevices {
		lines = append(lines, device.Name+" "+device.DevicePath)
	}
	if lines != nil {
		// The kubelet would expand $(NAME), and turns $$ into $.
		setEnv(c, protocol.VolumesEnv, strings.ReplaceAll(strings.Join(lines, "\n"), "$", "$$"))
	}
}

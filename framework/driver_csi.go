package framework

import (
	"context"
	"errors"
	"fmt"

	"github.com/onsi/ginkgo/v2"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// CSIDriver is a Driver whose volumes are attached, staged and published, as disks are.
type CSIDriver struct {
	Driver
	claims []string
}

// AddCSIDriver returns once the spec's namespace has a bound PersistentVolumeClaim of each name.
func (n *Node) AddCSIDriver(ctx context.Context, claims ...string) CSIDriver {
	ginkgo.GinkgoHelper()
	r, d := n.run, CSIDriver{Driver: n.addDriver(ctx, protocol.CSI), claims: claims}
	create(ctx, r, r.Client.StorageV1().CSIDrivers(), &storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: d.inside.Name}})
	for _, claim := range claims {
		d.addVolume(ctx, claim)
	}
	return d
}

func (d CSIDriver) addVolume(ctx context.Context, claim string) {
	ginkgo.GinkgoHelper()
	r := d.node.run
	volumes, claims := r.Client.CoreV1().PersistentVolumes(), r.Client.CoreV1().PersistentVolumeClaims(r.Namespace)
	name, size, modes := r.Namespace+"."+claim, v1.ResourceList{v1.ResourceStorage: resource.MustParse("1Mi")}, []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce}
	reaches := func(phase v1.PersistentVolumePhase) {
		Must(poll(ctx, fmt.Sprintf("volume %s is %s", name, phase), func(ctx context.Context) error {
			volume, err := volumes.Get(ctx, name, metav1.GetOptions{})
			if err == nil && volume.Status.Phase != phase {
				return fmt.Errorf("it is %s", volume.Status.Phase)
			}
			return err
		}))
	}
	create(ctx, r, volumes, &v1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1.PersistentVolumeSpec{
		Capacity: size, AccessModes: modes, ClaimRef: &v1.ObjectReference{Namespace: r.Namespace, Name: claim},
		PersistentVolumeSource: v1.PersistentVolumeSource{CSI: &v1.CSIPersistentVolumeSource{Driver: d.inside.Name, VolumeHandle: name}},
	}})
	reaches(v1.VolumeAvailable) // A claim that comes sooner waits for the controller's next round.
	create(ctx, r, claims, &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: claim}, Spec: v1.PersistentVolumeClaimSpec{
		AccessModes: modes, Resources: v1.VolumeResourceRequirements{Requests: size}, VolumeName: name, StorageClassName: new(""),
	}})
	reaches(v1.VolumeBound)
}

// Attach does the part of a driver's controller. Call it once each claim has a pod.
func (d CSIDriver) Attach(ctx context.Context) {
	ginkgo.GinkgoHelper()
	attachments := d.node.run.Client.StorageV1().VolumeAttachments()
	Must(poll(ctx, "each volume is attached", func(ctx context.Context) error {
		list, errs := attachments.List(ctx, metav1.ListOptions{})
		if errs != nil {
			return errs
		}
		asked := 0
		for _, a := range list.Items {
			if a.Spec.Attacher == d.inside.Name {
				_, err := attachments.Patch(ctx, a.Name, types.MergePatchType, []byte(`{"status": {"attached": true}}`), metav1.PatchOptions{}, "status")
				asked, errs = asked+1, errors.Join(errs, err)
			}
		}
		if asked < len(d.claims) {
			return fmt.Errorf("the controller has asked for %d of %d", asked, len(d.claims))
		}
		return errs
	}))
}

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

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// CSIDriver is a Driver whose volumes are attached, staged and published, as disks are.
type CSIDriver struct {
	Driver
	claims []string
}

// AddCSIDriver returns once the spec's namespace has a bound PersistentVolumeClaim of each name.
func (n *Node) AddCSIDriver(ctx context.Context, claims ...string) *CSIDriver {
	ginkgo.GinkgoHelper()
	r, d := n.run, &CSIDriver{Driver: n.addDriver(ctx, protocol.CSI)}
	create(ctx, r, r.Client.StorageV1().CSIDrivers(), &storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: d.inside.Name}, Spec: storagev1.CSIDriverSpec{
		PodInfoOnMount: new(true), VolumeLifecycleModes: []storagev1.VolumeLifecycleMode{storagev1.VolumeLifecyclePersistent, storagev1.VolumeLifecycleEphemeral},
	}})
	d.addVolumes(ctx, v1.PersistentVolumeFilesystem, claims)
	return d
}

// AddBlockVolumes adds claims of block volumes. It needs history.BlockVolumes.
func (d *CSIDriver) AddBlockVolumes(ctx context.Context, claims ...string) {
	ginkgo.GinkgoHelper()
	d.addVolumes(ctx, v1.PersistentVolumeBlock, claims)
}

// Inline returns the source of a volume that needs no claim. A spec may have one such volume.
func (d *CSIDriver) Inline() v1.VolumeSource {
	return v1.VolumeSource{CSI: &v1.CSIVolumeSource{Driver: d.inside.Name, ReadOnly: new(true), VolumeAttributes: map[string]string{protocol.Passed: protocol.Passed}}}
}

// Guarded adds a claim that the driver serves only read-only, and only with its Secret if the node offers history.Secrets. It returns a source for it.
func (d *CSIDriver) Guarded(ctx context.Context) v1.VolumeSource {
	ginkgo.GinkgoHelper()
	r, spec := d.node.run, d.specOf(protocol.Guarded, v1.PersistentVolumeFilesystem)
	if d.node.Offers(ctx, history.Secrets) {
		secret := &v1.Secret{ObjectMeta: metav1.ObjectMeta{Name: protocol.Guarded}, StringData: map[string]string{protocol.Passed: protocol.Passed}}
		_, err := r.Client.CoreV1().Secrets(r.Namespace).Create(ctx, secret, metav1.CreateOptions{})
		Must(err)
		named := &v1.SecretReference{Namespace: r.Namespace, Name: secret.Name}
		spec.CSI.NodeStageSecretRef, spec.CSI.NodePublishSecretRef, spec.CSI.VolumeAttributes[protocol.HasSecret] = named, named, "yes"
	}
	r.bindVolume(ctx, protocol.Guarded, d.volumeOf(protocol.Guarded), spec)
	d.claims = append(d.claims, protocol.Guarded)
	return v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: protocol.Guarded, ReadOnly: true}}
}

// MakeFinal has the driver say, of the calls about these claims that it refuses, that it has done nothing.
func (d *CSIDriver) MakeFinal(ctx context.Context, claims ...string) {
	ginkgo.GinkgoHelper()
	Must(d.inside.MakeFinal(ctx, claims...))
}

// AlsoOn runs the same driver on another node, where its volumes are empty.
func (d *CSIDriver) AlsoOn(ctx context.Context, n *Node) *CSIDriver {
	ginkgo.GinkgoHelper()
	return &CSIDriver{Driver: n.addDriver(ctx, protocol.CSI), claims: d.claims}
}

func (d *CSIDriver) addVolumes(ctx context.Context, mode v1.PersistentVolumeMode, claims []string) {
	ginkgo.GinkgoHelper()
	for _, claim := range claims {
		d.node.run.bindVolume(ctx, claim, d.volumeOf(claim), d.specOf(claim, mode))
	}
	d.claims = append(d.claims, claims...)
}

func (d *CSIDriver) specOf(claim string, mode v1.PersistentVolumeMode) v1.PersistentVolumeSpec {
	return v1.PersistentVolumeSpec{VolumeMode: &mode, MountOptions: []string{protocol.MountOption}, PersistentVolumeSource: v1.PersistentVolumeSource{CSI: &v1.CSIPersistentVolumeSource{
		Driver: d.inside.Name, VolumeHandle: d.node.run.Namespace + "." + claim, FSType: protocol.FSType, VolumeAttributes: map[string]string{protocol.Passed: protocol.Passed},
	}}}
}

// volumeOf has the driver's name in it. The kubelet's paths for a block volume have only this one, and a clean-up looks for the driver's.
func (d *CSIDriver) volumeOf(claim string) string {
	return d.node.run.Namespace + "." + claim + "." + d.inside.Name
}

// Expand does the controller's part in growing the volume of a claim, and leaves the rest to the kubelet. It needs history.Disposable.
func (d *CSIDriver) Expand(ctx context.Context, claim, size string) {
	ginkgo.GinkgoHelper()
	d.node.requireDisposable()
	core := d.node.run.Client.CoreV1()
	pending := fmt.Appendf(nil, `{"status": {"allocatedResources": {"storage": %q}, "allocatedResourceStatuses": {"storage": %q}}}`, size, v1.PersistentVolumeClaimNodeResizePending)
	_, err := core.PersistentVolumeClaims(d.node.run.Namespace).Patch(ctx, claim, types.MergePatchType, pending, metav1.PatchOptions{}, "status")
	Must(err)
	_, err = core.PersistentVolumes().Patch(ctx, d.volumeOf(claim), types.MergePatchType, fmt.Appendf(nil, `{"spec": {"capacity": {"storage": %q}}}`, size), metav1.PatchOptions{})
	Must(err)
}

// AddLocalVolumes adds claims of folders on the node, which the kubelet mounts with no driver. It needs history.Drivers, for the leave to make volumes.
func (n *Node) AddLocalVolumes(ctx context.Context, claims ...string) {
	ginkgo.GinkgoHelper()
	here := v1.NodeSelectorRequirement{Key: v1.LabelHostname, Operator: v1.NodeSelectorOpIn, Values: []string{n.object.Labels[v1.LabelHostname]}}
	for _, claim := range claims {
		folder, err := n.workloads.LocalFolder(ctx, claim)
		Must(err)
		n.run.bindVolume(ctx, claim, n.run.Namespace+"."+claim, v1.PersistentVolumeSpec{
			PersistentVolumeSource: v1.PersistentVolumeSource{Local: &v1.LocalVolumeSource{Path: folder}},
			NodeAffinity:           &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: []v1.NodeSelectorRequirement{here}}}}},
		})
	}
}

// LocalFiles lists what the folder of one of those claims has in it.
func (n *Node) LocalFiles(ctx context.Context, claim string) string {
	ginkgo.GinkgoHelper()
	folder, err := n.workloads.LocalFolder(ctx, claim)
	Must(err)
	files, err := n.inside.Run(ctx, `ls -A "$1"`, folder)
	Must(err)
	return files
}

func (r *Run) bindVolume(ctx context.Context, claim, name string, spec v1.PersistentVolumeSpec) {
	ginkgo.GinkgoHelper()
	volumes, claims := r.Client.CoreV1().PersistentVolumes(), r.Client.CoreV1().PersistentVolumeClaims(r.Namespace)
	spec.Capacity, spec.AccessModes = v1.ResourceList{v1.ResourceStorage: resource.MustParse("1Mi")}, []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce}
	spec.ClaimRef = &v1.ObjectReference{Namespace: r.Namespace, Name: claim}
	reaches := func(phase v1.PersistentVolumePhase) {
		Must(poll(ctx, fmt.Sprintf("volume %s is %s", name, phase), func(ctx context.Context) error {
			volume, err := volumes.Get(ctx, name, metav1.GetOptions{})
			if err == nil && volume.Status.Phase != phase {
				return fmt.Errorf("it is %s", volume.Status.Phase)
			}
			return err
		}))
	}
	create(ctx, r, volumes, &v1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec})
	reaches(v1.VolumeAvailable) // A claim that comes sooner waits for the controller's next round.
	create(ctx, r, claims, &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: claim}, Spec: v1.PersistentVolumeClaimSpec{
		AccessModes: spec.AccessModes, VolumeMode: spec.VolumeMode, Resources: v1.VolumeResourceRequirements{Requests: spec.Capacity}, VolumeName: name, StorageClassName: new(""),
	}})
	reaches(v1.VolumeBound)
}

// Attach does the part of a driver's controller. Call it once each claim has a pod.
func (d *CSIDriver) Attach(ctx context.Context) {
	ginkgo.GinkgoHelper()
	Must(poll(ctx, "each volume is attached", d.AttachNow))
}

// AttachNow attaches the volumes that the controller has asked for on the driver's node, and fails unless that is all of them.
func (d *CSIDriver) AttachNow(ctx context.Context) error {
	attachments := d.node.run.Client.StorageV1().VolumeAttachments()
	list, errs := attachments.List(ctx, metav1.ListOptions{})
	if errs != nil {
		return errs
	}
	asked := 0
	for _, a := range list.Items {
		if a.Spec.Attacher != d.inside.Name || a.Spec.NodeName != d.node.Name {
			continue
		}
		if asked++; !a.Status.Attached {
			attached := fmt.Appendf(nil, `{"status": {"attached": true, "attachmentMetadata": {%q: %[1]q}}}`, protocol.Passed)
			_, err := attachments.Patch(ctx, a.Name, types.MergePatchType, attached, metav1.PatchOptions{}, "status")
			errs = errors.Join(errs, err)
		}
	}
	if asked < len(d.claims) {
		return fmt.Errorf("the controller has asked for %d of %d", asked, len(d.claims))
	}
	return errs
}

// Command provisioner runs on a worker. It gives each claim of its storage class that the scheduler has sent there
// a local volume, and deletes that once it is released. Its arguments are a kubeconfig, the node, the class and a folder.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/component-helpers/storage/volume"
)

// resync is when what has failed is tried again.
const resync = 5 * time.Second

func main() {
	config, err := clientcmd.BuildConfigFromFlags("", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	ctx, p := context.Background(), provisioner{client: kubernetes.NewForConfigOrDie(config), node: os.Args[2], class: os.Args[3], root: os.Args[4]}
	factory := informers.NewSharedInformerFactory(p.client, resync)
	follow(ctx, factory.Core().V1().PersistentVolumeClaims().Informer(), p.provide)
	follow(ctx, factory.Core().V1().PersistentVolumes().Informer(), p.reclaim)
	factory.Start(nil)
	select {}
}

func follow[T any](ctx context.Context, informer cache.SharedIndexInformer, act func(context.Context, T) error) {
	handle := func(object any) {
		if err := act(ctx, object.(T)); err != nil {
			log.Print(err)
		}
	}
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: handle, UpdateFunc: func(_, object any) { handle(object) }}); err != nil {
		log.Fatal(err)
	}
}

type provisioner struct {
	client            kubernetes.Interface
	node, class, root string
}

func (p provisioner) provide(ctx context.Context, claim *v1.PersistentVolumeClaim) error {
	isBlock := claim.Spec.VolumeMode != nil && *claim.Spec.VolumeMode == v1.PersistentVolumeBlock
	if claim.Spec.VolumeName != "" || isBlock || claim.Annotations[volume.AnnSelectedNode] != p.node || volume.GetPersistentVolumeClaimClass(claim) != p.class {
		return nil
	}
	name := "pvc-" + string(claim.UID)
	folder := filepath.Join(p.root, name)
	if err := errors.Join(os.MkdirAll(folder, 0o777), os.Chmod(folder, 0o777)); err != nil {
		return err
	}
	here := v1.NodeSelectorRequirement{Key: v1.LabelHostname, Operator: v1.NodeSelectorOpIn, Values: []string{p.node}}
	_, err := p.client.CoreV1().PersistentVolumes().Create(ctx, &v1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{volume.AnnDynamicallyProvisioned: "podproof.io/local", volume.AnnSelectedNode: p.node}},
		Spec: v1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, StorageClassName: p.class, PersistentVolumeReclaimPolicy: v1.PersistentVolumeReclaimDelete,
			ClaimRef:               &v1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: v1.PersistentVolumeSource{Local: &v1.LocalVolumeSource{Path: folder}},
			NodeAffinity:           &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: []v1.NodeSelectorRequirement{here}}}}},
		},
	}, metav1.CreateOptions{})
	return utilerrors.FilterOut(err, apierrors.IsAlreadyExists)
}

func (p provisioner) reclaim(ctx context.Context, pv *v1.PersistentVolume) error {
	if pv.Status.Phase != v1.VolumeReleased || pv.Annotations[volume.AnnSelectedNode] != p.node || pv.Spec.PersistentVolumeReclaimPolicy != v1.PersistentVolumeReclaimDelete {
		return nil
	}
	if err := os.RemoveAll(filepath.Join(p.root, pv.Name)); err != nil {
		return err
	}
	return utilerrors.FilterOut(p.client.CoreV1().PersistentVolumes().Delete(ctx, pv.Name, metav1.DeleteOptions{}), apierrors.IsNotFound)
}

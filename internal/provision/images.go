package provision

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/kind/pkg/apis/config/defaults"

	"github.com/podproof/podproof/internal/base/skew"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/build/nodeimage"
	"github.com/podproof/podproof/internal/harness/testbed"
)

func (k *kindCluster) prepareImage(ctx context.Context) error {
	var rootfs string
	if k.NodeImage == "" && k.host.CannotBuild == "" {
		// This comes first, because it is the likelier to fail and the quicker.
		var err error
		if rootfs, err = nodeimage.Rootfs(ctx, k.store, k.log); ctx.Err() != nil {
			return err
		} else if err != nil {
			k.host.CannotBuild = err.Error()
		}
	}
	switch {
	case k.NodeImage != "":
		k.image = k.NodeImage
		k.log.Printf("Using the node image %s instead of building one", k.image)
	case k.host.CannotBuild != "" && k.Kubernetes != "":
		return errors.New("--kubernetes needs a node image to be built, and this host cannot: " + k.host.CannotBuild)
	case k.host.CannotBuild != "":
		k.image = defaults.Image
		k.log.Printf("Using kind's published node image %s, because this host cannot build one: %s", k.image, k.host.CannotBuild)
	default:
		release, err := k.Source.Release(ctx, k.store, k.log)
		if err != nil {
			return err
		}
		k.kubectl = release.Path("kubectl")
		k.image, err = nodeimage.Ensure(ctx, rootfs, release, k.engine, k.store, k.log)
		return err
	}
	if err := k.log.Step("Getting "+k.image, func() error { return k.engine.Fetch(ctx, k.image) }); err != nil {
		return err
	}
	return k.checkImage(ctx)
}

// checkImage refuses an image that is no node image, or that --kubelet may not join.
func (k *kindCluster) checkImage(ctx context.Context) error {
	version, err := k.engine.Run(ctx, "run", "--rm", "--network=none", "--entrypoint=cat", k.image, "/kind/version")
	if err != nil {
		return fmt.Errorf("%s is not a kind node image: %w", k.image, err)
	}
	if k.Kubelet == "" {
		return nil
	}
	return usage.Wrap(skew.Check(k.kubeletVersion, version))
}

// loadBusybox makes sure that the workers hold the image of the specs' pods.
func (k *kindCluster) loadBusybox(ctx context.Context) error {
	image := testbed.LocalBusybox
	held, err := k.engine.Run(ctx, "exec", k.cluster.ControlPlane(), "ctr", "--namespace", "k8s.io", "images", "list", "--quiet")
	if err != nil {
		return err
	}
	if !strings.Contains(held, image) {
		image = "docker.io/library/" + testbed.PublishedBusybox
		if err := k.log.Step("Loading "+image+" into the workers", func() error { return k.cluster.LoadImage(ctx, image) }); err != nil {
			return err
		}
	}
	k.cluster.WorkloadImage = image
	return k.cluster.Save()
}

func (k *kindCluster) loadImages(ctx context.Context) error {
	for _, archive := range k.LoadImages {
		if err := k.log.Step("Loading "+archive+" into the workers", func() error { return k.cluster.LoadArchive(ctx, archive) }); err != nil {
			return err
		}
	}
	return nil
}

package provision

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/kind/pkg/apis/config/defaults"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/skew"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/build/nodeimage"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// system returns what the node image is to be built on, or nil if the user has named one.
func (r *Request) system() *nodeimage.System {
	if r.NodeImage != "" {
		return nil
	}
	return &nodeimage.System{Runtime: r.Runtime, VM: r.VM}
}

func (k *kindCluster) prepareImage(ctx context.Context) error {
	k.image = k.NodeImage
	if k.image == "" && k.host.CannotBuild == "" {
		if err := k.buildImage(ctx); err != nil || k.ownSystem {
			return err
		}
	}
	switch {
	case k.image != "":
		k.log.Printf("Using the node image %s instead of building one", k.image)
	case k.VM || k.Runtime != "":
		return errors.New("--vm and --runtime need a node image to be built, and this host cannot: " + k.host.CannotBuild)
	default:
		k.image = defaults.Image
		k.log.Printf("Using kind's published node image %s, because this host cannot build one: %s", k.image, k.host.CannotBuild)
	}
	if err := k.log.Step("Getting "+k.image, func() error { return k.engine.Fetch(ctx, k.image) }); err != nil {
		return err
	}
	if err := k.checkImage(ctx); err != nil || k.Kubernetes == "" {
		return err
	}
	return k.replaceRelease(ctx)
}

// buildImage gets the system and the release side by side. If Debian cannot be installed, it notes why, and builds nothing.
func (k *kindCluster) buildImage(ctx context.Context) error {
	var base nodeimage.Base
	var release kubebuild.Release
	getting, stop := errgroup.WithContext(ctx)
	getting.Go(func() (err error) {
		base, err = k.system().Base(stop, k.store, k.log)
		return err
	})
	getting.Go(func() (err error) {
		release, err = k.Source.Release(stop, k.store, k.log)
		return err
	})
	err := getting.Wait()
	if errors.Is(err, nodeimage.ErrNoDebian) && ctx.Err() == nil {
		k.host.CannotBuild = err.Error()
		return nil
	}
	if err != nil {
		return err
	}
	k.ownSystem = true
	return k.assemble(ctx, base, release)
}

// replaceRelease puts the user's Kubernetes into someone else's image. That works on any host.
func (k *kindCluster) replaceRelease(ctx context.Context) error {
	release, err := k.Source.Release(ctx, k.store, k.log)
	if err != nil {
		return err
	}
	described, err := k.engine.Run(ctx, "image", "inspect", "--format", "{{.Id}} {{json .Config.Entrypoint}}", k.image)
	if err != nil {
		return err
	}
	const name = "rootfs.tar"
	var base nodeimage.Base
	_, entrypoint, _ := strings.Cut(described, " ")
	dir, err := k.store.Ensure(ctx, "base-"+cache.Key(described), func(dir string) error {
		return k.log.Step("Unpacking "+k.image, func() error { return k.engine.Export(ctx, k.image, filepath.Join(dir, name)) })
	})
	if err := cmp.Or(err, json.Unmarshal([]byte(entrypoint), &base.Entrypoint)); err != nil {
		return err
	}
	base.Rootfs = filepath.Join(dir, name)
	return k.assemble(ctx, base, release)
}

func (k *kindCluster) assemble(ctx context.Context, base nodeimage.Base, release kubebuild.Release) (err error) {
	if runtime.GOOS == "linux" {
		k.kubectl = release.Path("kubectl")
	}
	k.image, err = nodeimage.Ensure(ctx, base, release, k.engine, k.store, k.log)
	return err
}

// checkImage refuses an image that is no node image, or that --kubelet may not join.
func (k *kindCluster) checkImage(ctx context.Context) error {
	version, err := k.engine.Run(ctx, "run", "--rm", "--network=none", "--entrypoint=cat", k.image, "/kind/version")
	if err != nil {
		return fmt.Errorf("%s is not a kind node image: %w", k.image, err)
	}
	if k.Kubelet == "" || k.Kubernetes != "" {
		return nil
	}
	return usage.Wrap(skew.Check(k.kubeletVersion, version))
}

// loadBusybox makes sure that the workers hold the image of the specs' pods.
func (k *kindCluster) loadBusybox(ctx context.Context) error {
	image := testbed.LocalBusybox
	if !k.ownSystem && !k.cluster.Holds(ctx, image) {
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
	for _, image := range k.UserImages {
		if err := k.log.Step(fmt.Sprintf("Loading %s from %s into the workers", image.Wanted, image.Kind), func() error { return k.cluster.LoadUserImage(ctx, image) }); err != nil {
			return err
		}
	}
	return nil
}

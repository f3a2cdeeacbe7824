// Package nodeimage builds a kind node image from a base, such as one of Debian's
// packages, and a Kubernetes release, with no image registry.
package nodeimage

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// Repository names the node images that podproof builds. kind pulls any image
// that Podman does not hold under localhost.
const Repository = "localhost/podproof/node"

// Engine is the container engine that holds node images.
type Engine interface {
	HasImage(ctx context.Context, ref string) bool
	Load(ctx context.Context, archive string) error
}

// Base is a node's system without Kubernetes.
type Base struct {
	// Rootfs is a tar file in the cache.
	Rootfs string
	// Files maps paths in the node to further files, which are in the cache too.
	Files map[string]string
	// Entrypoint is the image's.
	Entrypoint []string

	own []entry
}

type builder struct {
	Base
	release kubebuild.Release
	scratch string
}

// Ensure returns the name of a node image of release on base, and builds it unless the engine has it.
func Ensure(ctx context.Context, base Base, release kubebuild.Release, eng Engine, store cache.Dir, log *progress.Log) (string, error) {
	key := cache.Key(release.Dir, fmt.Sprint(base), fmt.Sprint(ownFiles(".")), testbed.LocalBusybox)
	ref := fmt.Sprintf("%s:%s-%s", Repository, strings.ReplaceAll(release.Version, "+", "_"), key)

	unlock, err := store.Lock(ctx, "image-"+key)
	if err != nil {
		return "", err
	}
	defer unlock()
	if eng.HasImage(ctx, ref) {
		log.Printf("Using the cached node image %s", ref)
		return ref, nil
	}
	scratch, remove, err := store.Scratch("image-" + key)
	if err != nil {
		return "", err
	}
	defer remove()
	return ref, log.Step("Assembling the node image "+ref, func() error {
		archive := filepath.Join(scratch, "node.tar")
		if err := (builder{Base: base, release: release, scratch: scratch}).assemble(ctx, archive, ref); err != nil {
			return err
		}
		return eng.Load(ctx, archive)
	})
}

func (b builder) assemble(ctx context.Context, archive, ref string) error {
	images, err := b.podImages(ctx)
	if err != nil {
		return err
	}
	entries := slices.Concat(b.own, ownFiles("files/release"), images)
	for name, file := range b.Files {
		entries = append(entries, entry{name: name, mode: 0o755, source: file})
	}
	entries = append(entries, entry{name: "kind/version", mode: 0o644, content: []byte(b.release.Version)})
	for _, program := range []string{"kubelet", "kubeadm", "kubectl"} {
		entries = append(entries, entry{name: "usr/bin/" + program, mode: 0o755, source: b.release.Path(program)})
	}
	rootfs := func() (io.ReadCloser, error) { return os.Open(b.Rootfs) }
	return writeArchive(archive, map[string]image{ref: {
		config: v1.Config{
			Entrypoint: b.Entrypoint,
			Env:        []string{searchPath, "container=docker"},
			StopSignal: "37", // SIGRTMIN+3 asks systemd to halt.
		},
		layers: []tarball.Opener{rootfs, newLayer(entries...)},
	}})
}

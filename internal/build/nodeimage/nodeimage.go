// Package nodeimage builds a kind node image from Debian's packages and a
// Kubernetes release, with no image registry.
package nodeimage

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// sources holds the node's own files, and this package's code, which is as
// much an input of the image as they are.
//
//go:embed files image.go layer.go nodeimage.go podimages.go
var sources embed.FS

// Repository names the node images that podproof builds. kind pulls any image
// that Podman does not hold under localhost.
const Repository = "localhost/podproof/node"

// HostSettingsPath is where a node keeps the drop-in of HostSettings.
const HostSettingsPath = "/etc/systemd/system/kubelet.service.d/05-host-settings.conf"

// maskedUnits would act on the host, or wait for hardware that is not there.
var maskedUnits = []string{
	"console-getty.service", "getty.target", "getty@.service", "modprobe@.service", "systemd-binfmt.service",
	"proc-sys-fs-binfmt_misc.automount", "systemd-modules-load.service", "systemd-pstore.service",
	"systemd-random-seed.service", "systemd-sysctl.service", "apt-daily.timer", "apt-daily-upgrade.timer", "fstrim.timer",
}

// HostSettings returns the systemd drop-in that keeps a kubelet from changing
// the host's kernel settings. Other people's node images need it too.
func HostSettings() ([]byte, error) {
	return sources.ReadFile("files" + HostSettingsPath)
}

// Engine is the container engine that holds node images.
type Engine interface {
	HasImage(ctx context.Context, ref string) bool
	Load(ctx context.Context, archive string) error
}

type builder struct {
	release kubebuild.Release
	rootfs  string
	scratch string
}

// Ensure returns the name of a node image of release on base, from Rootfs, and
// builds it unless the engine has it.
func Ensure(ctx context.Context, base string, release kubebuild.Release, eng Engine, store cache.Dir, log *progress.Log) (string, error) {
	inputs := []string{filepath.Base(release.Dir), filepath.Base(filepath.Dir(base)), testbed.LocalBusybox}
	if err := eachFile(".", func(name string, content []byte) { inputs = append(inputs, name, string(content)) }); err != nil {
		return "", err
	}
	key := cache.Key(inputs...)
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
		if err := (builder{release: release, rootfs: base, scratch: scratch}).assemble(ctx, archive, ref); err != nil {
			return err
		}
		return eng.Load(ctx, archive)
	})
}

func (b builder) assemble(ctx context.Context, archive, ref string) error {
	names, err := imageNames(ctx, b.release)
	if err != nil {
		return err
	}
	entries, err := b.systemFiles(names["pause"])
	if err != nil {
		return err
	}
	images, err := b.podImages(ctx, names)
	if err != nil {
		return err
	}
	debian := func() (io.ReadCloser, error) { return os.Open(b.rootfs) }
	return writeArchive(archive, map[string]image{ref: {
		config: v1.Config{
			Entrypoint: []string{"/usr/local/bin/entrypoint"},
			Env:        []string{searchPath, "container=docker"},
			StopSignal: "37", // SIGRTMIN+3 asks systemd to halt.
		},
		layers: []tarball.Opener{debian, newLayer(append(entries, images...)...)},
	}})
}

func (b builder) systemFiles(pauseImage string) ([]entry, error) {
	const units = "etc/systemd/system/"
	entries := []entry{
		{name: "kind/version", mode: 0o644, content: []byte(b.release.Version)},
		{name: "etc/kubernetes/manifests/", mode: 0o755},
		{name: "etc/cni/net.d/", mode: 0o755},
		{name: units + "multi-user.target.wants/kubelet.service", link: "../kubelet.service"},
	}
	for _, unit := range maskedUnits {
		entries = append(entries, entry{name: units + unit, link: "/dev/null"})
	}
	for _, program := range []string{"kubelet", "kubeadm", "kubectl"} {
		entries = append(entries, entry{name: "usr/bin/" + program, mode: 0o755, source: b.release.Path(program)})
	}
	err := eachFile("files", func(name string, content []byte) {
		e := entry{name: strings.TrimPrefix(name, "files/"), mode: 0o644}
		e.content = bytes.ReplaceAll(content, []byte("@PAUSE@"), []byte(pauseImage))
		if bytes.HasPrefix(content, []byte("#!")) {
			e.mode = 0o755
		}
		entries = append(entries, e)
	})
	return entries, err
}

func eachFile(root string, visit func(name string, content []byte)) error {
	return fs.WalkDir(sources, root, func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		content, err := sources.ReadFile(name)
		visit(name, content)
		return err
	})
}

package nodeimage

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/podproof/podproof/internal/command"
	"github.com/podproof/podproof/internal/kubebuild"
)

// WorkloadImage is the busybox that the node image carries for the specs' pods.
const WorkloadImage = "localhost/podproof/busybox:local"

const searchPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

var controlPlane = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"}

// imageNames asks kubeadm under which name it will look for each program's image.
func imageNames(ctx context.Context, release kubebuild.Release) (map[string]string, error) {
	out, err := command.Run(ctx, release.Path("kubeadm"), "config", "images", "list", "--kubernetes-version", release.Version)
	if err != nil {
		return nil, err
	}
	names := map[string]string{}
	for ref := range strings.FieldsSeq(out) {
		program, _, _ := strings.Cut(path.Base(ref), ":")
		names[program] = ref
	}
	for _, program := range append([]string{"pause"}, controlPlane...) {
		if names[program] == "" {
			return nil, fmt.Errorf("kubeadm names no image for %s in:\n%s", program, out)
		}
	}
	return names, nil
}

// podImages returns the entries that carry the images of pods into the node.
func (b builder) podImages(ctx context.Context, names map[string]string) ([]entry, error) {
	everyNode, err := b.programImages(names, "pause")
	if err != nil {
		return nil, err
	}
	if everyNode[WorkloadImage], err = b.busybox(ctx); err != nil {
		return nil, err
	}
	controlPlaneOnly, err := b.programImages(names, controlPlane...)
	if err != nil {
		return nil, err
	}
	var entries []entry
	for name, images := range map[string]map[string]v1.Image{"every-node.tar": everyNode, "control-plane.tar": controlPlaneOnly} {
		file := filepath.Join(b.scratch, name)
		if err := writeArchive(file, images); err != nil {
			return nil, err
		}
		entries = append(entries, entry{name: "kind/images/" + name, mode: 0o644, source: file})
	}
	return entries, nil
}

// programImages makes an image of each program alone.
func (b builder) programImages(names map[string]string, programs ...string) (map[string]v1.Image, error) {
	images := map[string]v1.Image{}
	for _, program := range programs {
		file := "usr/local/bin/" + program
		layer, err := writeLayer(b.scratch, []entry{{name: file, mode: 0o755, source: b.release.Path(program)}})
		if err != nil {
			return nil, err
		}
		config := v1.Config{Entrypoint: []string{"/" + file}, Env: []string{searchPath}}
		if images[names[program]], err = newImage(config, layer); err != nil {
			return nil, err
		}
	}
	return images, nil
}

func (b builder) busybox(ctx context.Context) (v1.Image, error) {
	program, err := readFromTar(b.rootfs, "usr/bin/busybox")
	if err != nil {
		return nil, err
	}
	local := filepath.Join(b.scratch, "busybox")
	if err := os.WriteFile(local, program, 0o755); err != nil {
		return nil, err
	}
	applets, err := command.Run(ctx, local, "--list")
	if err != nil {
		return nil, err
	}
	entries := []entry{{name: "tmp/", mode: 0o1777}, {name: "bin/", mode: 0o755}, {name: "bin/busybox", mode: 0o755, content: program}}
	for applet := range strings.FieldsSeq(applets) {
		if applet != "busybox" {
			entries = append(entries, entry{name: "bin/" + applet, link: "busybox"})
		}
	}
	layer, err := writeLayer(b.scratch, entries)
	if err != nil {
		return nil, err
	}
	return newImage(v1.Config{Cmd: []string{"sh"}, Env: []string{searchPath}}, layer)
}

package nodeimage

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/build/kubebuild"
)

// PublishedBusybox is the image on Docker Hub, for nodes that carry none of their own.
const PublishedBusybox = "busybox:1.37"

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
	busybox, err := b.busyboxLayer(ctx)
	if err != nil {
		return nil, err
	}
	everyNode, err := b.programImages(names, nil, "pause")
	if err != nil {
		return nil, err
	}
	if everyNode[WorkloadImage], err = newImage(v1.Config{Cmd: []string{"sh"}, Env: []string{searchPath}}, busybox); err != nil {
		return nil, err
	}
	libraries, err := b.libraryLayer()
	if err != nil {
		return nil, err
	}
	controlPlaneOnly, err := b.programImages(names, []string{busybox, libraries}, controlPlane...)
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

// etcdWrapper lets one etcd serve every release. Older kubeadms pass
// experimental flags that it no longer has, and no spec needs.
const etcdWrapper = `#!/bin/sh
for arg; do
	shift
	case $arg in --experimental-*) ;; *) set -- "$@" "$arg" ;; esac
done
exec /usr/bin/etcd "$@"
`

// soleWrapper runs a controller with no election. There is only one, and on a
// busy machine it would exit for having been slow to renew its lease.
const soleWrapper = `#!/bin/sh
exec "/usr/bin/${0##*/}" "$@" --leader-elect=false
`

// wrappers come before their programs on searchPath.
var wrappers = map[string]string{"etcd": etcdWrapper, "kube-controller-manager": soleWrapper, "kube-scheduler": soleWrapper}

// programEnv spends memory to save CPU, and skips syncs for data that lives
// only as long as the run.
var programEnv = []string{searchPath, "GOGC=400", "ETCD_UNSAFE_NO_FSYNC=true"}

// programImages makes an image of each program, on top of base layers.
func (b builder) programImages(names map[string]string, base []string, programs ...string) (map[string]v1.Image, error) {
	images := map[string]v1.Image{}
	for _, program := range programs {
		entries := []entry{{name: "usr/bin/" + program, mode: 0o755, source: b.release.Path(program)}}
		if wrapper := wrappers[program]; wrapper != "" {
			entries = append(entries, entry{name: "usr/local/bin/" + program, mode: 0o755, content: []byte(wrapper)})
		}
		layer, err := writeLayer(b.scratch, entries)
		if err != nil {
			return nil, err
		}
		config := v1.Config{Entrypoint: []string{program}, Env: programEnv}
		if images[names[program]], err = newImage(config, append(slices.Clone(base), layer)...); err != nil {
			return nil, err
		}
	}
	return images, nil
}

// libraryLayer holds the C library, for releases that are not linked statically.
func (b builder) libraryLayer() (string, error) {
	entries, err := readFromTar(b.rootfs, regexp.MustCompile(`^(lib|lib64|usr/lib(64)?/([^/]+/)?(ld-linux[^/]*|lib(c|dl|m|pthread|resolv|rt)\.so\.\d+))$`))
	if err != nil {
		return "", err
	}
	return writeLayer(b.scratch, entries)
}

func (b builder) busyboxLayer(ctx context.Context) (string, error) {
	found, err := readFromTar(b.rootfs, regexp.MustCompile(`^usr/bin/busybox$`))
	if err != nil {
		return "", err
	}
	program := found[0].content
	local := filepath.Join(b.scratch, "busybox")
	if err := os.WriteFile(local, program, 0o755); err != nil {
		return "", err
	}
	applets, err := command.Run(ctx, local, "--list")
	if err != nil {
		return "", err
	}
	entries := []entry{{name: "tmp/", mode: 0o1777}, {name: "bin/", mode: 0o755}, {name: "bin/busybox", mode: 0o755, content: program}}
	for applet := range strings.FieldsSeq(applets) {
		if applet != "busybox" {
			entries = append(entries, entry{name: "bin/" + applet, link: "busybox"})
		}
	}
	return writeLayer(b.scratch, entries)
}

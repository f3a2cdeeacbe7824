package nodeimage

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/harness/testbed"
)

const searchPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// The node gives these images the names that kubeadm and the runtime ask for.
const (
	// PauseImage is that of sandboxes.
	PauseImage        = "localhost/podproof/pause:local"
	controlPlaneImage = "localhost/podproof/control-plane:local"
)

const busyboxPath = "usr/bin/busybox"

// fromRootfs matches busybox, and what a release needs that is not linked statically.
var fromRootfs = regexp.MustCompile(`^(` + busyboxPath + `|lib|lib64|usr/lib(64)?/([^/]+/)?(ld-linux[^/]*|lib(c|dl|m|pthread|resolv|rt)\.so\.\d+))$`)

// podImages returns the entries that carry the images of pods into the node.
func (b builder) podImages(ctx context.Context) (entries []entry, err error) {
	found, err := readFromTar(b.Rootfs, fromRootfs)
	if err != nil {
		return nil, err
	}
	everyNode := map[string]image{PauseImage: b.programImage(nil, "pause")}
	// Other people's bases have none, and get the published one later.
	if i := slices.IndexFunc(found, func(e entry) bool { return e.name == busyboxPath }); i >= 0 {
		if everyNode[testbed.LocalBusybox], err = busyboxImage(ctx, found[i].content, b.scratch); err != nil {
			return nil, err
		}
		found = slices.Delete(found, i, i+1)
	}
	controlPlane := map[string]image{controlPlaneImage: b.programImage(found, "kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd")}
	for name, images := range map[string]map[string]image{"every-node.tar": everyNode, "control-plane.tar": controlPlane} {
		file := filepath.Join(b.scratch, name)
		if err := writeArchive(file, images); err != nil {
			return nil, err
		}
		entries = append(entries, entry{name: "kind/images/" + name, mode: 0o644, source: file})
	}
	return entries, nil
}

// programImage makes an image of some files and some programs of the release. Its two variables for Go save CPU.
func (b builder) programImage(entries []entry, programs ...string) image {
	for _, program := range programs {
		entries = append(entries, entry{name: "usr/bin/" + program, mode: 0o755, source: b.release.Path(program)})
	}
	return image{config: v1.Config{Entrypoint: programs[:1], Env: []string{searchPath, "GOGC=400", "GOMAXPROCS=1"}}, layers: []tarball.Opener{newLayer(entries...)}}
}

func busyboxImage(ctx context.Context, program []byte, scratch string) (image, error) {
	local := filepath.Join(scratch, "busybox")
	if err := os.WriteFile(local, program, 0o755); err != nil {
		return image{}, err
	}
	applets, err := command.Run(ctx, local, "--list")
	entries := []entry{{name: "tmp/", mode: 0o1777}, {name: "bin/", mode: 0o755}, {name: "bin/busybox", mode: 0o755, content: program}}
	for applet := range strings.FieldsSeq(applets) {
		if applet != "busybox" {
			entries = append(entries, entry{name: "bin/" + applet, link: "busybox"})
		}
	}
	return image{config: v1.Config{Cmd: []string{"sh"}, Env: []string{searchPath}}, layers: []tarball.Opener{newLayer(entries...)}}, err
}

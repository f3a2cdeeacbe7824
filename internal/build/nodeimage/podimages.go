package nodeimage

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/harness/testbed"
)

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
	libraries, err := b.fromRootfs(cLibrary)
	if err != nil {
		return nil, err
	}
	archives := map[string]map[string]image{
		"every-node.tar": {
			names["pause"]:       b.programImage("pause"),
			testbed.LocalBusybox: {config: v1.Config{Cmd: []string{"sh"}, Env: []string{searchPath}}, layers: []tarball.Opener{busybox}},
		},
		"control-plane.tar": {},
	}
	for _, program := range controlPlane {
		archives["control-plane.tar"][names[program]] = b.programImage(program, busybox, newLayer(libraries...))
	}
	var entries []entry
	for name, images := range archives {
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

// programImage makes an image of a program, on top of base layers.
func (b builder) programImage(program string, base ...tarball.Opener) image {
	entries := []entry{{name: "usr/bin/" + program, mode: 0o755, source: b.release.Path(program)}}
	if wrapper := wrappers[program]; wrapper != "" {
		entries = append(entries, entry{name: "usr/local/bin/" + program, mode: 0o755, content: []byte(wrapper)})
	}
	return image{config: v1.Config{Entrypoint: []string{program}, Env: programEnv}, layers: append(base, newLayer(entries...))}
}

// cLibrary matches what a release needs that is not linked statically.
const cLibrary = `^(lib|lib64|usr/lib(64)?/([^/]+/)?(ld-linux[^/]*|lib(c|dl|m|pthread|resolv|rt)\.so\.\d+))$`

// fromRootfs returns the files of the Debian system that match, and at least one.
func (b builder) fromRootfs(pattern string) ([]entry, error) {
	entries, err := readFromTar(b.rootfs, regexp.MustCompile(pattern))
	if len(entries) == 0 {
		return nil, fmt.Errorf("looking for %s in %s: %w", pattern, b.rootfs, cmp.Or(err, os.ErrNotExist))
	}
	return entries, nil
}

func (b builder) busyboxLayer(ctx context.Context) (tarball.Opener, error) {
	found, err := b.fromRootfs(`^usr/bin/busybox$`)
	if err != nil {
		return nil, err
	}
	program := found[0].content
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
	return newLayer(entries...), nil
}

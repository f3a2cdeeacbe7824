package nodeimage

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/build/runtimebuild"
)

// Runtime names a container runtime that podproof can put on a node.
type Runtime string

// The runtimes.
const (
	// Containerd2 and its runc are compiled from their Go modules.
	Containerd2 Runtime = "containerd-2"
	// Containerd17 and its crun are Debian's.
	Containerd17 Runtime = "containerd-1.7"
)

// Check fails for a runtime that there is not. The empty one is the default, Containerd2.
func (r Runtime) Check() error {
	if !slices.Contains([]Runtime{"", Containerd2, Containerd17}, r) {
		return fmt.Errorf("%q is neither %s nor %s", r, Containerd2, Containerd17)
	}
	return nil
}

// System is what podproof's own Base has.
type System struct {
	Runtime Runtime
	// VM lets the image also boot itself as a virtual machine.
	VM bool
	// Packages are further ones of Debian's.
	Packages []string
}

var (
	nodePackages = []string{
		"systemd", "systemd-sysv", "dbus", "iptables", "iproute2", "conntrack", "util-linux", "mount", "procps", "ethtool", "curl",
		"containernetworking-plugins", "busybox-static", "e2fsprogs",
	}
	// The kernel needs no initramfs, but its package needs a tool that makes one.
	vmPackages = []string{"qemu-system-x86", "linux-image-cloud-amd64", "tiny-initramfs", "kmod", "openssh-server"}
)

// maskedUnits would act on the host, or wait for hardware that is not there.
var maskedUnits = []string{
	"console-getty.service", "getty.target", "getty@.service", "modprobe@.service", "systemd-binfmt.service",
	"proc-sys-fs-binfmt_misc.automount", "systemd-modules-load.service", "systemd-pstore.service",
	"systemd-random-seed.service", "systemd-sysctl.service", "apt-daily.timer", "apt-daily-upgrade.timer", "fstrim.timer", "e2scrub_all.timer",
}

// Base installs Debian, and meanwhile compiles the runtime, unless the cache has them.
func (s System) Base(ctx context.Context, store cache.Dir, log *progress.Log) (Base, error) {
	const units = "etc/systemd/system/"
	b := Base{Entrypoint: []string{"/usr/local/bin/entrypoint"}, own: ownFiles("files/any", "files/system")}
	b.own = append(b.own, entry{name: "etc/kubernetes/manifests/", mode: 0o755}, entry{name: "etc/cni/net.d/", mode: 0o755},
		entry{name: units + "multi-user.target.wants/kubelet.service", link: "../kubelet.service"})
	for _, unit := range maskedUnits {
		b.own = append(b.own, entry{name: units + unit, link: "/dev/null"})
	}
	packages := slices.Concat(nodePackages, s.Packages)
	if s.VM {
		packages, b.own = append(packages, vmPackages...), append(b.own, ownFiles("files/vm")...)
	}
	building, ctx := errgroup.WithContext(ctx)
	if s.Runtime == Containerd17 {
		packages, b.own = append(packages, "containerd", "runc", "crun"), append(b.own, ownFiles("files/containerd-1.7")...)
	} else {
		b.own = append(append(b.own, ownFiles("files/containerd-2")...), entry{name: units + "multi-user.target.wants/containerd.service", link: "../containerd.service"})
		building.Go(func() (err error) {
			b.Files, err = RuntimeFiles(ctx, store, log)
			return err
		})
	}
	building.Go(func() (err error) {
		b.Rootfs, err = Rootfs(ctx, store, log, packages...)
		return err
	})
	err := building.Wait()
	return b, err
}

// RuntimeFiles returns containerd 2 and runc as a Base's Files.
func RuntimeFiles(ctx context.Context, store cache.Dir, log *progress.Log) (map[string]string, error) {
	programs, err := runtimebuild.Programs(ctx, store, log)
	files := map[string]string{}
	for _, program := range programs {
		files["usr/local/bin/"+filepath.Base(program)] = program
	}
	return files, err
}

package nodeimage

import (
	"context"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/progress"
)

const debianSuite = "trixie"

var rootfsOptions = []string{
	"--variant=minbase",
	"--include=systemd,systemd-sysv,dbus,iptables,iproute2,conntrack,util-linux,mount,procps,ethtool,curl," +
		"containerd,runc,crun,containernetworking-plugins,busybox-static",
	"--dpkgopt=path-exclude=/usr/share/man/*",
	"--dpkgopt=path-exclude=/usr/share/locale/*",
	// Nothing is synced: a build that is cut short is thrown away.
	"--dpkgopt=force-unsafe-io",
}

// Rootfs returns a tar file of the node's Debian system.
func Rootfs(ctx context.Context, store cache.Dir, log *progress.Log) (string, error) {
	const name = "rootfs.tar"
	key := cache.Key(debianSuite, runtime.GOARCH, strings.Join(rootfsOptions, " "))
	dir, err := store.Ensure(ctx, "debian-"+key, func(dir string) error {
		return log.Step("Installing Debian "+debianSuite+" for the nodes", func() error {
			args := append([]string{debianSuite, filepath.Join(dir, name)}, hostMirror(ctx)...)
			_, err := command.Run(ctx, "mmdebstrap", append(args, rootfsOptions...)...)
			return err
		})
	})
	return filepath.Join(dir, name), err
}

// hostMirror returns the Debian mirror that the host's apt uses. Without one,
// as on Ubuntu, mmdebstrap picks its own.
func hostMirror(ctx context.Context) []string {
	out, err := command.Run(ctx, "apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian")
	if err != nil || out == "" {
		return nil
	}
	return strings.Fields(out)[:1]
}

package nodeimage

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/progress"
)

const debianSuite = "trixie"

// ErrNoDebian marks a failure of Rootfs.
var ErrNoDebian = errors.New("there is no system for the nodes")

var rootfsOptions = []string{
	"--variant=minbase",
	"--dpkgopt=path-exclude=/usr/share/man/*",
	"--dpkgopt=path-exclude=/usr/share/locale/*",
	// Nothing is synced: a build that is cut short is thrown away.
	"--dpkgopt=force-unsafe-io",
}

// Rootfs returns a tar file of a Debian system with some packages.
func Rootfs(ctx context.Context, store cache.Dir, log *progress.Log, packages ...string) (string, error) {
	const name = "rootfs.tar"
	options := append([]string{"--include=" + strings.Join(packages, ",")}, rootfsOptions...)
	key := cache.Key(debianSuite, runtime.GOARCH, strings.Join(options, " "))
	dir, err := store.Ensure(ctx, "debian-"+key, func(dir string) error {
		return log.Step("Installing Debian "+debianSuite+" for the nodes", func() error {
			args := append([]string{debianSuite, filepath.Join(dir, name)}, hostMirror(ctx)...)
			_, err := command.Run(ctx, "mmdebstrap", append(args, options...)...)
			return err
		})
	})
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrNoDebian, err)
	}
	return filepath.Join(dir, name), nil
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

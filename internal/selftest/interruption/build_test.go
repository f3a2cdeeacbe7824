package interruption

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/podproof/podproof/internal/base/cache"
)

func builds(t *testing.T, pattern string) []string {
	names, err := filepath.Glob(store(t).Path("builds", pattern))
	must(t, err)
	return names
}

func TestInTheBuild(t *testing.T) {
	t.Setenv(cache.EnvVar, t.TempDir())
	building := func(r *run) {
		await(r.T, "a build has begun", time.Minute, func() bool { return len(builds(r.T, "*")) > 0 })
	}
	eachWay(t, 6*time.Second, []string{small}, building, func(t *testing.T) {
		if left := builds(t, "*"); len(left) > 0 {
			t.Errorf("it left %v", left)
		}
	})
}

// The nodes' Debian is the first thing that a run builds, and Kubernetes the second.
func TestTwoRunsTakeOverFromOneKilledInTheBuild(t *testing.T) {
	const debian, kubernetes = "Installing Debian", "Building Kubernetes"
	t.Setenv(cache.EnvVar, t.TempDir())
	killed := start(t, t.TempDir(), "run", small)
	await(t, "its archive has been begun", time.Minute, func() bool { return len(builds(t, "debian-*/*/rootfs.tar")) > 0 })
	must(t, killed.cmd.Process.Kill())

	runs := []*run{start(t, t.TempDir(), "run", small), start(t, t.TempDir(), "run", small)}
	await(t, "one has gone on to Kubernetes", 10*time.Minute, func() bool {
		return strings.Contains(read(runs[0].log)+read(runs[1].log), kubernetes)
	})
	for _, r := range runs {
		must(t, r.cmd.Process.Signal(syscall.SIGTERM))
		r.expectCutShort(time.Now())
	}
	if strings.Contains(read(runs[0].log), debian) == strings.Contains(read(runs[1].log), debian) {
		t.Error("want one of the two to build Debian, and the other to wait for it")
	}
	if left := builds(t, "*"); len(left) != 1 || !holds(t, filepath.Join(left[0], "rootfs.tar"), "./usr/bin/containerd") {
		t.Errorf("the cache has %v; want a whole Debian alone", left)
	}
}

// holds reads an archive to its end, and reports whether it has a file.
func holds(t *testing.T, archive, name string) (found bool) {
	file, err := os.Open(archive)
	must(t, err)
	defer func() { _ = file.Close() }()
	for entries := tar.NewReader(file); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return found
		}
		must(t, err)
		found = found || entry.Name == name
	}
}

package setups

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/build/nodeimage"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/provision/engine"
)

// nobody is a user and a group.
const nobody = "65534"

// TestKindImage is what a user of stock Ubuntu gets: Docker, no root, and kind's image, which has no D-Bus.
func TestKindImage(t *testing.T) {
	store := begin(t)
	home := must(os.MkdirTemp("", "podproof-home-"))(t)
	t.Cleanup(func() { check(t, os.RemoveAll(home)) })
	enter := startDocker(t, home)
	docker := must(engine.Open(t.Context(), engine.Docker, store))(t)
	release := must(kubebuild.Pinned(t.Context(), store, log))(t)
	image := must(nodeimage.Ensure(t.Context(), kindBase(t, docker, store), release, docker, store, log))(t)
	loadBusybox(t, store)

	t.Run("gate", func(t *testing.T) {
		written := filepath.Join(home, "reports")
		sh(t, `cp "$1" "$2/podproof"; chown `+nobody+` "$2"`, *podproof, home)
		t.Cleanup(func() { sh(t, `rm -rf "$2"; mkdir -p "$2"; cp -R "$1/." "$2"`, written, reportsOf(t)) })
		asNobody := []string{"--setuid", nobody, "--setgid", nobody, "--wd=" + home, "env", "-u", cache.EnvVar, "-u", "XDG_CACHE_HOME", "HOME=" + home}
		rep := run(t, written, report.ExitOK, slices.Concat(enter, asNobody, []string{"./podproof", "run", "--node-image", image, "--profile", "gate"})...)
		expectResults(t, rep, map[string]guarantee.Result{"generation.node-shutdown": guarantee.NotApplicable, "restart.containers-survive static": guarantee.Held})
		if want := history.GracefulShutdown; !slices.Contains(rep.Features.Unsupported, want) {
			t.Errorf("the features are: %s; want %v lacking", rep.Features, want)
		}
	})
	t.Run("control-plane", func(t *testing.T) {
		t.Setenv(cache.EnvVar, t.TempDir())
		run(t, t.TempDir(), report.ExitOK, slices.Concat(enter, []string{*podproof, "run", "--node-image", image, "--keep", "--focus", "generation.unschedulable"})...)
		pods := sh(t, `"$1" kubectl get pods --all-namespaces -o yaml; "$1" clean`, *podproof)
		for text, want := range map[string]bool{"--leader-elect=false": true, "--unsafe-no-fsync": true, "local-path-provisioner": false} {
			if strings.Contains(pods, text) != want {
				t.Errorf("the cluster's pods have %s: %t", text, !want)
			}
		}
	})
	// This is how a host that cannot build an image, such as a Mac, tests a build of Kubernetes.
	t.Run("with-another-release", func(t *testing.T) {
		run(t, reportsOf(t), report.ExitOK, slices.Concat(enter, []string{*podproof, "run", "--node-image", image, "--kubernetes", release.Dir, "--focus", "restart.catches-up"})...)
	})
}

// startDocker starts an engine in a network namespace of its own, and returns a command line that enters that.
func startDocker(t *testing.T, dir string) (enter []string) {
	t.Helper()
	socket := "unix://" + filepath.Join(dir, "docker.sock")
	t.Setenv("DOCKER_HOST", socket)
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	daemon := command.New(ctx, "unshare", "--net", "--mount", "sh", "-ec", `mount --make-rshared /; ip link set lo up; echo {} >"$1/daemon.json"
		exec dockerd --config-file "$1/daemon.json" --data-root "$1/data" --exec-root "$1/run" --pidfile "$1/pid" --host "$2" --group `+nobody+` 2>"$1/log"`,
		"sh", dir, socket)
	daemon.WaitDelay = time.Minute
	check(t, daemon.Start())
	t.Cleanup(func() {
		stop()
		_ = daemon.Wait() // It was stopped.
	})
	err := wait.PollUntilContextTimeout(t.Context(), time.Second/4, 30*time.Second, true, func(ctx context.Context) (bool, error) {
		_, err := command.Run(ctx, "docker", "info")
		return err == nil, nil
	})
	if err != nil {
		t.Fatalf("dockerd, from Debian's docker.io, did not start:\n%s", sh(t, `tail "$1/log"`, dir))
	}
	return []string{"nsenter", fmt.Sprintf("--net=/proc/%d/ns/net", daemon.Process.Pid)}
}

// kindBase assembles a stand-in for kind's base image from the files in kind's module.
func kindBase(t *testing.T, docker *engine.Engine, store cache.Dir) nodeimage.Base {
	t.Helper()
	module, from := sh(t, `go list -m -f {{.Dir}} sigs.k8s.io/kind`), t.TempDir()
	storage := must(os.ReadFile(filepath.Join(module, "pkg/build/nodeimage/const_storage.go")))(t)
	manifest := regexp.MustCompile("(?s)defaultStorageManifest = `(.*)`").FindSubmatch(storage)[1]
	manifest = regexp.MustCompile("` \\+ \\w+ \\+ `").ReplaceAll(manifest, []byte("localhost/absent"))
	check(t, os.WriteFile(filepath.Join(from, "default-storage.yaml"), manifest, 0o644))
	for _, program := range must(nodeimage.RuntimeFiles(t.Context(), store, log))(t) {
		sh(t, `mkdir -p "$2/runtime"; cp "$1" "$2/runtime/"`, program, from)
	}
	debian := must(nodeimage.Rootfs(t.Context(), store, log, "systemd", "conntrack", "iptables", "nftables", "iproute2", "ethtool", "util-linux", "mount",
		"libseccomp2", "curl", "jq", "procps", "containernetworking-plugins"))(t)
	sh(t, `cp -R "$1/images/base/files" "$2/kind"; docker import "$3" localhost/debian
		docker run -i --name base --network none --volume "$2:/from:ro" localhost/debian sh -e <testdata/kind-base.sh
		docker commit base localhost/base`, module, from, debian)
	base := nodeimage.Base{Rootfs: filepath.Join(from, "rootfs.tar"), Entrypoint: []string{"/usr/local/bin/entrypoint", "/sbin/init"}}
	check(t, docker.Export(t.Context(), "localhost/base", base.Rootfs))
	return base
}

// loadBusybox gives Docker an image with the published one's name, so that nothing is pulled.
func loadBusybox(t *testing.T, store cache.Dir) {
	t.Helper()
	debian := must(nodeimage.System{}.Base(t.Context(), store, log))(t).Rootfs
	sh(t, `cd "$1"; tar -xf "$2" --strip-components 2 ./usr/bin/busybox; mkdir -m 1777 tmp
		for applet in $(bin/busybox --list); do [ -e "bin/$applet" ] || ln -s busybox "bin/$applet"; done
		tar -c . | docker import --change 'ENV PATH=/bin' --change 'CMD ["sh"]' - "$3"`, t.TempDir(), debian, testbed.PublishedBusybox)
}

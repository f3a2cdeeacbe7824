package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"al.essio.dev/pkg/shellescape"
	"github.com/gofrs/flock"
	"k8s.io/component-helpers/node/util/sysctl"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
)

// containersConf keeps Podman within limits that a host without systemd, or
// without the right to raise its own, can grant.
const containersConf = `[containers]
default_ulimits = ["nofile=%[1]d:%[1]d", "nproc=%[2]d:%[2]d"]
pids_limit = 0
log_driver = "k8s-file"

[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
runtime = "runc"
tmp_dir = %[3]q
helper_binaries_dir = [%[5]q, "%[6]s"]

[network]
network_backend = "netavark"
network_config_dir = %[4]q
`

const storageConf = `[storage]
driver = "overlay"
graphroot = %q
runroot = %q
`

// wrapper stands in for podman. kind mounts /lib/modules into every node, and
// Podman refuses a folder that is not there; the nodes load no modules.
// kind's commands in a node, of which there are hundreds, go the way of Exec.
const wrapper = `#!/bin/sh
case "$1 $2" in
"run --name")
	name=$3
	shift
	set -- run --pidfile "%[1]s/$name.pid" "$@"
	;;
"exec --privileged")
	name=$3 skip=3
	[ "$name" != -i ] || name=$4 skip=4
	if [ -s "%[1]s/$name.pid" ]; then
		shift $skip
		exec nsenter --target "$(cat "%[1]s/$name.pid")" %[6]s "$name" "$@"
	fi
	;;
esac
for arg; do
	shift
	[ "$arg" = /lib/modules:/lib/modules:ro ] && [ ! -d /lib/modules ] && arg=%[2]s:/lib/modules:ro
	set -- "$@" "$arg"
done
export CONTAINERS_CONF=%[3]s CONTAINERS_STORAGE_CONF=%[4]s
exec %[5]s "$@"
`

// netavarkWrapper gives the network namespace a DNS server of its own. Podman
// has one folder for the whole machine, and no setting for it. While the server
// that is noted there runs, in whatever namespace, netavark starts no other.
const netavarkWrapper = `#!/bin/sh
for arg; do
	shift
	[ "$arg" = /run/containers/networks ] && arg=%s
	set -- "$@" "$arg"
done
PATH=%s:$PATH exec netavark "$@"
`

// HelperDirs are where Podman's own helper programs are, which are not on $PATH.
var HelperDirs = []string{"/usr/local/libexec/podman", "/usr/local/lib/podman", "/usr/libexec/podman", "/usr/lib/podman"}

// runDir holds what must not outlive a boot. Its path is short because Podman
// puts sockets under it.
func (e *Engine) runDir() string {
	return filepath.Join("/run/podproof", cache.Key(string(e.store))[:8])
}

// isolate gives Podman a store, networks and a network namespace that only
// podproof uses. The namespace has no way out, and firewall rules made in it
// are not the host's.
func (e *Engine) isolate(ctx context.Context) error {
	unlock, err := e.store.Lock(ctx, "podman")
	if err != nil {
		return err
	}
	defer unlock()

	e.netns = filepath.Join(e.runDir(), "netns")
	if err := e.configure(); err != nil {
		return err
	}
	if _, err := command.Run(ctx, "nsenter", "--net="+e.netns, "true"); err != nil {
		if err := os.WriteFile(e.netns, nil, 0o600); err != nil {
			return err
		}
		if _, err := command.Run(ctx, "unshare", "--net="+e.netns, "ip", "link", "set", "lo", "up"); err != nil {
			return err
		}
	}
	e.users = flock.New(e.store.Path("locks", "podman-users"))
	return e.users.RLock()
}

func (e *Engine) configure() error {
	files, processes, err := limits()
	if err != nil {
		return err
	}
	run, podman := e.runDir(), e.Program
	containers, storage, noModules := filepath.Join(run, "containers.conf"), filepath.Join(run, "storage.conf"), filepath.Join(run, "empty")
	e.Program, e.pullProgram = e.store.Path("podman", "bin", "podman"), e.store.Path("podman", "podman-with-network")
	// Scripts are kept in the cache, since /run may be mounted noexec.
	helpers := e.store.Path("podman", "helpers")
	script := func(args ...string) string {
		return fmt.Sprintf(wrapper, run, noModules, containers, storage, shellescape.QuoteCommand(args), shellescape.QuoteCommand(enter))
	}
	for _, dir := range []string{noModules, filepath.Dir(e.Program), helpers} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	for path, content := range map[string]string{
		containers: fmt.Sprintf(containersConf, files, processes, filepath.Join(run, "tmp"), e.store.Path("podman", "networks"),
			helpers, strings.Join(HelperDirs, `", "`)),
		storage:                            fmt.Sprintf(storageConf, e.store.Path("podman", "storage"), filepath.Join(run, "storage")),
		e.Program:                          script(e.InNetwork(podman)...),
		e.pullProgram:                      script(podman),
		filepath.Join(helpers, "netavark"): fmt.Sprintf(netavarkWrapper, run, strings.Join(HelperDirs, ":")),
	} {
		// Another run may be reading the file, so replace it in one step.
		if err := os.WriteFile(path+".new", []byte(content), 0o700); err != nil {
			return err
		}
		if err := os.Rename(path+".new", path); err != nil {
			return err
		}
	}
	return nil
}

// limits returns how many open files and processes a node may be granted.
func limits() (files, processes uint64, err error) {
	var nofile syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &nofile); err != nil {
		return 0, 0, err
	}
	pidMax, err := sysctl.New().GetSysctl("kernel/pid_max")
	return min(nofile.Max, 1<<20), uint64(min(pidMax-1, 30000)), err
}

// Close removes Podman's network namespace, unless a cluster or another
// podproof still uses it.
func (e *Engine) Close(ctx context.Context) error {
	if e.Kind != Podman {
		return nil
	}
	unlock, err := e.store.Lock(ctx, "podman")
	if err != nil {
		return err
	}
	defer unlock()

	_ = e.users.Unlock() // If that fails, the lock ends with the process.
	defer func() { _ = e.users.Close() }()
	if alone, err := e.users.TryLock(); err != nil || !alone {
		return err
	}
	if containers, err := e.Run(ctx, "ps", "--all", "--quiet"); err != nil || containers != "" {
		return err
	}
	if _, err := command.Run(ctx, "umount", "--lazy", e.netns); err != nil {
		return err
	}
	if err := os.RemoveAll(e.runDir()); err != nil {
		return err
	}
	_ = os.Remove(filepath.Dir(e.runDir())) // It stays while another cache uses it.
	return nil
}

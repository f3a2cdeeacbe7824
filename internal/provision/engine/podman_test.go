package engine_test

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/provision/engine"
)

// startContainer starts a container of this machine's programs in a new cache.
// It is on a network with the name that kind gives its own, and is known there as alias.
func startContainer(t *testing.T, alias string) *engine.Engine {
	t.Helper()
	ctx, rootfs := context.WithoutCancel(t.Context()), t.TempDir()
	podman, err := engine.Open(ctx, engine.Podman, cache.Dir(t.TempDir()))
	if err != nil {
		t.Skip("it needs the right to make a network namespace:", err)
	}
	t.Cleanup(func() { expectError(t, podman.Close(ctx), "") })
	run := func(args ...string) {
		if _, err := podman.Run(ctx, args...); err != nil {
			t.Fatal(err)
		}
	}
	t.Cleanup(func() { run("rm", "--all", "--force", "--time=0") })
	run("network", "create", "kind")
	args := []string{"run", "--detach", "--privileged", "--name=node", "--network=kind", "--network-alias=" + alias}
	for _, dir := range []string{"/usr", "/bin", "/lib", "/lib64"} {
		if _, err := os.Stat(dir); err == nil {
			args = append(args, "--volume="+dir+":"+dir+":ro")
		}
	}
	run(append(args, "--rootfs", rootfs, "sleep", "600")...)
	return podman
}

// A worker finds its control plane by name, so without DNS it cannot join.
func TestContainersOfTwoCachesResolveTheirNames(t *testing.T) {
	if _, err := exec.LookPath("podman"); err != nil || os.Geteuid() != 0 {
		t.Skip("it needs Podman and root")
	}
	engines := map[string]*engine.Engine{}
	for _, alias := range []string{"first", "second"} {
		engines[alias] = startContainer(t, alias)
	}
	for alias, podman := range engines {
		var answer string
		// The DNS server starts in the background.
		err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			answer, _ = podman.Run(ctx, "exec", "node", "getent", "ahostsv4", alias)
			return strings.Contains(answer, alias), nil
		})
		if err != nil {
			t.Errorf("the container of the %s cache cannot resolve its name: %v", alias, err)
		}
	}
}

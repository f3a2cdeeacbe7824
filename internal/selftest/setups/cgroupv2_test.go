package setups

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/build/nodeimage"
	"github.com/podproof/podproof/internal/harness/machine"
	"github.com/podproof/podproof/internal/provision/engine"
	"github.com/podproof/podproof/internal/provision/host"
)

// TestDockerOnCgroupV2 boots the default node image under Docker in a virtual machine, and runs a pod there.
func TestDockerOnCgroupV2(t *testing.T) {
	store, ctx := begin(t), context.WithoutCancel(t.Context())
	eng := must(engine.Open(ctx, host.Inspect(ctx).Plan(nil).Engine, store))(t)
	t.Cleanup(func() { check(t, eng.Close(ctx)) })
	release := must(kubebuild.Pinned(ctx, store, log))(t)
	imageOf := func(system nodeimage.System) string {
		return must(nodeimage.Ensure(ctx, must(system.Base(ctx, store, log))(t), release, eng, store, log))(t)
	}
	node := imageOf(nodeimage.System{})
	guest := imageOf(nodeimage.System{VM: true, Runtime: nodeimage.Containerd17, Packages: []string{"docker.io", "docker-cli"}})

	name, archive := "podproof-"+strings.ToLower(rand.Text()[:5]), filepath.Join(t.TempDir(), "node.tar")
	must(eng.Run(ctx, "save", "--output", archive, node))(t)
	must(eng.Run(ctx, "run", "--detach", "--name", name, "--hostname", name, "--privileged", "--volume", "/var", "--volume", archive+":/var/node.tar:ro",
		"--entrypoint", "sleep", guest, "infinity"))(t)
	t.Cleanup(func() { must(eng.Run(ctx, "rm", "--force", "--volumes", name))(t) })
	vm := machine.In(must(eng.Exec(ctx, name))(t))
	must(vm.Do(ctx, machine.Create))(t)

	shell := append(vm.Exec(), "sh", "-ec", string(must(os.ReadFile("testdata/run-a-pod.sh"))(t)), "sh", node)
	if said := must(command.Run(ctx, shell[0], shell[1:]...))(t); !strings.HasSuffix(said, " 67108864") {
		t.Errorf("the pod's log is %q, want its limit of 64 MiB", said)
	}
}

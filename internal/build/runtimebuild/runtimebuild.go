// Package runtimebuild compiles containerd 2 and runc from their Go modules. They have pins of their own, so
// that they change none of Kubernetes' dependencies. `go mod tidy -modfile runtime.mod`, in a module with no code, updates those.
package runtimebuild

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/gobuild"
	"github.com/podproof/podproof/internal/base/progress"
)

var (
	//go:embed runtime.mod
	goMod []byte
	//go:embed runtime.sum
	goSum []byte
)

const containerd = "github.com/containerd/containerd/v2/cmd/"

// builds are the environment and the arguments of each `go build`. runc has a part in C, and is linked
// statically, since the host's C library need not be the node's. Without seccomp, it would not run kubeadm's pods.
var builds = [][2][]string{
	{nil, {"-tags=no_devmapper,no_zfs,no_tracing,urfave_cli_no_docs", "-ldflags=-s -w", containerd + "containerd", containerd + "containerd-shim-runc-v2", containerd + "ctr"}},
	{{"CGO_ENABLED=1"}, {"-tags=seccomp,netgo,osusergo,urfave_cli_no_docs", "-ldflags=-s -w -linkmode=external -extldflags=-static", "github.com/opencontainers/runc"}},
}

// Programs returns the paths of containerd, its shim, ctr and runc, from the cache if they are there.
func Programs(ctx context.Context, store cache.Dir, log *progress.Log) ([]string, error) {
	key := cache.Key(string(goSum), runtime.GOARCH, fmt.Sprint(builds))
	dir, err := store.Ensure(ctx, "runtime-"+key, func(dir string) error {
		return log.Step("Compiling containerd and runc", func() error { return compile(ctx, dir) })
	})
	if err != nil {
		return nil, err
	}
	var programs []string
	for _, name := range []string{"containerd", "containerd-shim-runc-v2", "ctr", "runc"} {
		programs = append(programs, filepath.Join(dir, name))
	}
	return programs, nil
}

func compile(ctx context.Context, dir string) error {
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "go.mod"), goMod, 0o644), os.WriteFile(filepath.Join(dir, "go.sum"), goSum, 0o644)); err != nil {
		return err
	}
	for _, build := range builds {
		cmd := command.New(ctx, "go", append([]string{"build", "-o", "."}, build[1]...)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), gobuild.Env(runtime.GOARCH, build[0]...)...)
		if _, err := command.Output(cmd); err != nil {
			return err
		}
	}
	return nil
}

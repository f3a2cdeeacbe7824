package kubebuild

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/gobuild"
	"github.com/podproof/podproof/internal/base/progress"
)

// fromVersion takes a release that the cache has, or else its published binaries. Failing that, it
// takes conda-forge's if micromamba is there and has them, and only then compiles the Go modules.
func fromVersion(version string) Source {
	return Source{Version: version, Release: func(ctx context.Context, store cache.Dir, log *progress.Log) (Release, error) {
		if compiled, err := EntryName(ctx, pinnedName, pinnedInputs(allPrograms)); err == nil && version == Version && store.Has(compiled) {
			return Pinned(ctx, store, log)
		}
		name := "download-" + version
		dir, err := store.Ensure(ctx, name, func(dir string) error { return download(ctx, log, version, dir) })
		if _, unavailable := errors.AsType[unavailableError](err); unavailable && ctx.Err() == nil {
			log.Printf("Getting Kubernetes %s in another way. %v", version, err)
			if version == Version {
				return Pinned(ctx, store, log)
			}
			dir, err = store.Ensure(ctx, name, func(dir string) error { return installOrCompile(ctx, log, version, dir) })
		}
		if err != nil {
			return Release{}, err
		}
		source, err := fromFolder(ctx, dir)
		if err != nil {
			return Release{}, err
		}
		return source.Release(ctx, store, log)
	}}
}

func installOrCompile(ctx context.Context, log *progress.Log, version, dir string) error {
	err := installFromConda(ctx, version, dir)
	if err == nil {
		log.Printf("Took Kubernetes %s from conda-forge", version)
		return nil
	}
	log.Printf("Compiling Kubernetes %s from its Go modules, since %v", version, err)
	return compileModules(ctx, log, version, dir)
}

// condaPlatforms are conda's names for Linux on each architecture.
var condaPlatforms = map[string]string{"amd64": "linux-64", "arm64": "linux-aarch64"}

func installFromConda(ctx context.Context, version, dir string) error {
	prefix := filepath.Join(dir, "conda")
	defer func() { _ = os.RemoveAll(prefix) }()
	args := []string{"create", "--yes", "--quiet", "--no-deps", "--prefix", prefix, "--override-channels", "--channel", "conda-forge",
		"--platform", cmp.Or(condaPlatforms[runtime.GOARCH], "linux-"+runtime.GOARCH)}
	for _, part := range []string{"server", "node", "client"} {
		args = append(args, fmt.Sprintf("kubernetes-%s==%s", part, version[1:]))
	}
	if _, err := command.Run(ctx, "micromamba", args...); err != nil {
		return fmt.Errorf("it could not be installed from conda-forge: %w", err)
	}
	return os.Rename(filepath.Join(prefix, "bin"), filepath.Join(dir, "bin"))
}

// resolving lets the go command add the modules that a build needs.
const resolving = "GOFLAGS=" + gobuild.Flags + " -mod=mod"

func compileModules(ctx context.Context, log *progress.Log, version, dir string) error {
	m, err := releaseIn(ctx, version, filepath.Join(dir, "module"))
	if err != nil {
		return err
	}
	if err := m.buildAll(ctx, log, kubernetesPrograms, dir); err != nil {
		return err
	}
	return os.RemoveAll(m.Dir)
}

// releaseIn makes a scratch module for a release other than the pinned one. It is named as the pinned one's is.
func releaseIn(ctx context.Context, version, dir string) (Module, error) {
	m := Module{Dir: dir, Version: version, env: []string{resolving}}
	if err := m.WriteFile("go.mod", "module github.com/podproof/podproof\n"); err != nil {
		return m, err
	}
	if err := m.requireRelease(ctx); err != nil {
		return m, fmt.Errorf("getting Kubernetes %s: %w", version, err)
	}
	return m, nil
}

// requireRelease requires Kubernetes at m.Version, with its language version.
// Its go.mod replaces the staging modules with folders, which holds only inside
// its own tree, so those are required at their published versions.
func (m Module) requireRelease(ctx context.Context) error {
	downloaded, err := goJSON[struct{ GoMod string }](ctx, m, "mod", "download", "-json", KubernetesModule+"@"+m.Version)
	if err != nil {
		return err
	}
	upstream, err := goJSON[struct {
		Go      string
		Replace []struct{ Old struct{ Path string } }
	}](ctx, m, "mod", "edit", "-json", downloaded.GoMod)
	if err != nil {
		return err
	}
	edits := []string{"mod", "edit", "-go=" + upstream.Go, "-require=" + KubernetesModule + "@" + m.Version}
	for _, staged := range upstream.Replace {
		edits = append(edits, fmt.Sprintf("-replace=%[1]s=%[1]s@v0%[2]s", staged.Old.Path, strings.TrimPrefix(m.Version, "v1")))
	}
	_, err = m.Go(ctx, edits...)
	return err
}

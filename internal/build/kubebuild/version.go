package kubebuild

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/progress"
)

// fromVersion takes a release from conda-forge, which takes seconds, if
// micromamba is there and has it. Otherwise it compiles the Go modules.
func fromVersion(version string) Source {
	if version == Version {
		return Source{Version: Version, Release: Pinned}
	}
	return Source{Version: version, Release: func(ctx context.Context, store cache.Dir, log *progress.Log) (Release, error) {
		dir, err := store.Ensure(ctx, "download-"+version, func(dir string) error {
			err := installFromConda(ctx, version, dir)
			if err == nil {
				log.Printf("Took Kubernetes %s from conda-forge", version)
				return nil
			}
			log.Printf("Compiling Kubernetes %s from its Go modules, since %v", version, err)
			return compileModules(ctx, log, version, dir)
		})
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

func installFromConda(ctx context.Context, version, dir string) error {
	prefix := filepath.Join(dir, "conda")
	defer func() { _ = os.RemoveAll(prefix) }()
	args := []string{"create", "--yes", "--quiet", "--no-deps", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
	for _, part := range []string{"server", "node", "client"} {
		args = append(args, fmt.Sprintf("kubernetes-%s==%s", part, version[1:]))
	}
	if _, err := command.Run(ctx, "micromamba", args...); err != nil {
		return fmt.Errorf("it could not be installed from conda-forge: %w", err)
	}
	return os.Rename(filepath.Join(prefix, "bin"), filepath.Join(dir, "bin"))
}

// resolving lets the go command add the modules that a build needs.
const resolving = "GOFLAGS=-trimpath -buildvcs=false -mod=mod"

func compileModules(ctx context.Context, log *progress.Log, version, dir string) error {
	m := Module{Dir: filepath.Join(dir, "module"), Version: version, env: []string{resolving}}
	if err := m.WriteFile("go.mod", "module release\n"); err != nil {
		return err
	}
	if err := m.requireRelease(ctx); err != nil {
		return fmt.Errorf("getting Kubernetes %s: %w", version, err)
	}
	if err := m.buildAll(ctx, log, kubernetesPrograms, dir); err != nil {
		return err
	}
	return os.RemoveAll(m.Dir)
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

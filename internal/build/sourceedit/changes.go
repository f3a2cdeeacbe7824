package sourceedit

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/build/kubebuild"
)

// copyDir is where a scratch module keeps its copy of Kubernetes.
const copyDir = "kubernetes"

// Changes are all that sets a build apart from a release of Kubernetes.
type Changes struct {
	// Release is empty for the pinned one.
	Release string
	// Own is source for Kubernetes to import, by its path in podproof's module.
	Own map[string]string
	// Added is new files, by their path in the Kubernetes module.
	Added map[string]string
	// Edits apply to upstream's files and to added ones.
	Edits []Edit
}

func (c Changes) key() string {
	return fmt.Sprintf("%#v", c)
}

// Cached is kubebuild.Cached, with the changes made in the module that build gets.
func (c Changes) Cached(ctx context.Context, store cache.Dir, name string, inputs []string, build func(m kubebuild.Module, dir string) error) (string, error) {
	return kubebuild.CachedRelease(ctx, store, cmp.Or(c.Release, kubebuild.Version), name, append([]string{c.key()}, inputs...), func(m kubebuild.Module, dir string) error {
		if err := c.apply(ctx, m); err != nil {
			return err
		}
		return build(m, dir)
	})
}

// EntryName returns the cache's name for what Cached builds with no further inputs.
func (c Changes) EntryName(ctx context.Context, name string) (string, error) {
	return kubebuild.EntryName(ctx, name, []string{c.key()})
}

// Files returns every added or edited file of the Kubernetes module, by its path.
func (c Changes) Files(upstream fs.FS) (map[string]string, error) {
	byFile := map[string][]Edit{}
	for _, e := range c.Edits {
		byFile[e.fn.File] = append(byFile[e.fn.File], e)
	}
	files := map[string]string{}
	maps.Copy(files, c.Added)
	for _, name := range slices.Sorted(maps.Keys(byFile)) {
		source, added := files[name]
		if !added {
			content, err := fs.ReadFile(upstream, name)
			if err != nil {
				return nil, fmt.Errorf("cannot edit %s: %w", byFile[name][0].fn.Name, err)
			}
			source = string(content)
		}
		edited, err := rewrite(name, source, byFile[name])
		if err != nil {
			return nil, err
		}
		files[name] = edited
	}
	return files, nil
}

// apply makes a scratch module build from its own, changed copy of Kubernetes.
func (c Changes) apply(ctx context.Context, m kubebuild.Module) error {
	upstream, err := m.Upstream(ctx)
	if err != nil {
		return err
	}
	files, err := c.Files(upstream)
	if err != nil {
		return err
	}
	if err := os.CopyFS(filepath.Join(m.Dir, copyDir), upstream); err != nil {
		return err
	}
	for dir, sources := range map[string]map[string]string{".": c.Own, copyDir: files} {
		for name, source := range sources {
			if err := m.WriteFile(path.Join(dir, name), source); err != nil {
				return err
			}
		}
	}
	_, err = m.Go(ctx, "mod", "edit", "-replace", kubebuild.KubernetesModule+"=./"+copyDir)
	return err
}

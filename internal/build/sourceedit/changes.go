package sourceedit

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/podproof/podproof/internal/build/kubebuild"
)

// copyDir is where a scratch module keeps its copy of Kubernetes.
const copyDir = "kubernetes"

// Changes are all that sets a build apart from the pinned Kubernetes.
type Changes struct {
	// Own is source for Kubernetes to import, by its path in podproof's module.
	Own map[string]string
	// Added is new files, by their path in the Kubernetes module.
	Added map[string]string
	// Edits apply to upstream's files and to added ones.
	Edits []Edit
}

// Key names a build by its changes and further inputs.
func (c Changes) Key(ctx context.Context, inputs ...string) (string, error) {
	return kubebuild.Key(ctx, append([]string{fmt.Sprintf("%#v", c)}, inputs...)...)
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

// Apply makes a scratch module build from its own, changed copy of Kubernetes.
func (c Changes) Apply(ctx context.Context, m kubebuild.Module) error {
	upstream, err := Upstream(ctx, m)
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

// Upstream returns the source of the Kubernetes that a module pins.
func Upstream(ctx context.Context, m kubebuild.Module) (fs.FS, error) {
	out, err := m.Go(ctx, "mod", "download", "-json", kubebuild.KubernetesModule)
	if err != nil {
		return nil, err
	}
	var module struct{ Dir string }
	if err := json.Unmarshal([]byte(out), &module); err != nil {
		return nil, fmt.Errorf("reading the answer of go mod download: %w", err)
	}
	return os.DirFS(module.Dir), nil
}

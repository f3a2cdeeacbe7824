package kubebuild

import (
	"context"
	"path"
	"path/filepath"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
)

// Suite returns one of the pinned release's own test programs, by its folder under test/, such as e2e_node.
func Suite(ctx context.Context, store cache.Dir, log *progress.Log, name string) (string, error) {
	return testProgram(ctx, store, log, name+".test", func(m Module, out string) error {
		_, err := m.Go(ctx, "test", "-c", "-vet=off", "-ldflags", linkerFlags(Version), "-o", out, path.Join(KubernetesModule, "test", name))
		return err
	})
}

// Agnhost returns the program that the pods of those suites run.
func Agnhost(ctx context.Context, store cache.Dir, log *progress.Log) (string, error) {
	return testProgram(ctx, store, log, "agnhost", func(m Module, out string) error {
		return m.Build(ctx, KubernetesModule+"/test/images/agnhost", out)
	})
}

func testProgram(ctx context.Context, store cache.Dir, log *progress.Log, name string, build func(m Module, out string) error) (string, error) {
	dir, err := Cached(ctx, store, name, nil, func(m Module, dir string) error {
		// It needs modules that podproof does not.
		m.env = []string{resolving}
		return log.Step("Compiling upstream's "+name, func() error {
			if err := m.requireRelease(ctx); err != nil {
				return err
			}
			return build(m, filepath.Join(dir, name))
		})
	})
	return filepath.Join(dir, name), err
}

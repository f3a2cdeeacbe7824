package kubebuild

import (
	"context"
	"path/filepath"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
)

// E2E returns a folder with the pinned release's own e2e.test, and the agnhost that its pods run.
func E2E(ctx context.Context, store cache.Dir, log *progress.Log) (string, error) {
	return Cached(ctx, store, "e2e", nil, func(m Module, dir string) error {
		// They need modules that podproof does not.
		m.env = []string{resolving}
		return log.Step("Compiling upstream's e2e.test and agnhost", func() error {
			if err := m.requireRelease(ctx); err != nil {
				return err
			}
			if _, err := m.Go(ctx, "test", "-c", "-vet=off", "-ldflags", linkerFlags(Version), "-o", filepath.Join(dir, "e2e.test"), KubernetesModule+"/test/e2e"); err != nil {
				return err
			}
			return m.Build(ctx, KubernetesModule+"/test/images/agnhost", filepath.Join(dir, "agnhost"))
		})
	})
}

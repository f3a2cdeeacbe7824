package sample

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/build/coverage"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/build/sourceedit"
)

// instrument gives counters to all of the pinned kubelet's own packages, and to its volume plugins and probes, since the map is of them all.
func instrument(ctx context.Context) (in coverage.Instrumented, err error) {
	err = kubebuild.WithModule(func(m kubebuild.Module) error {
		root, err := m.UpstreamDir(ctx)
		if err != nil {
			return err
		}
		files, err := coverage.KubeletFiles(ctx, m, root)
		if err != nil {
			return err
		}
		in, err = coverage.Instrument(ctx, root, slices.DeleteFunc(files, func(file string) bool {
			mapped := strings.HasPrefix(file, kubeletDir) || strings.HasPrefix(file, "pkg/volume/") || strings.HasPrefix(file, "pkg/probe/") || strings.HasPrefix(file, "cmd/kubelet/")
			return !mapped || strings.Contains(file, "zz_generated") || strings.HasSuffix(file, ".pb.go")
		}))
		return err
	})
	return in, err
}

// build returns the path of a kubelet with some sources in place of the pinned ones.
func build(ctx context.Context, store cache.Dir, sources map[string]string, log *progress.Log) (string, error) {
	dir, err := sourceedit.Changes{Added: sources}.Cached(ctx, store, "sample", nil, func(m kubebuild.Module, dir string) error {
		return log.Step("Compiling the kubelet with coverage and the mutations", func() error {
			return m.Build(ctx, kubebuild.KubernetesModule+"/cmd/kubelet", filepath.Join(dir, "kubelet"))
		})
	})
	return filepath.Join(dir, "kubelet"), err
}

package provision

import (
	"context"
	"fmt"
	"os"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/base/skew"
	"github.com/podproof/podproof/internal/build/kubebuild"
)

// secondKubelet is a kubelet to upgrade from.
type secondKubelet struct {
	version string
	// get returns its path on the host.
	get func(context.Context, cache.Dir, *progress.Log) (string, error)
}

// resolveSecondKubelet takes a file, or anything that --kubernetes does.
func resolveSecondKubelet(ctx context.Context, name string) (secondKubelet, error) {
	if name == "" {
		return secondKubelet{}, nil
	}
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		version, err := kubebuild.KubeletVersion(ctx, name)
		return secondKubelet{version, func(context.Context, cache.Dir, *progress.Log) (string, error) { return name, nil }}, err
	}
	source, err := kubebuild.Resolve(ctx, name)
	return secondKubelet{source.Version, func(ctx context.Context, store cache.Dir, log *progress.Log) (string, error) {
		release, err := source.Release(ctx, store, log)
		return release.Path("kubelet"), err
	}}, err
}

// installSecondKubelet falls back on the candidate, which is another build of the pinned release.
func (k *kindCluster) installSecondKubelet(ctx context.Context) error {
	if k.UpgradeFrom == "" {
		if k.cluster.Version == kubebuild.Version {
			k.secondPath = k.candidate.path
		}
		return nil
	}
	if err := skew.Check(k.second.version, k.cluster.Version); err != nil {
		return fmt.Errorf("--upgrade-from: %w", err)
	}
	program, err := k.second.get(ctx, k.store, k.log)
	if err != nil {
		return err
	}
	key, err := cache.FileKey(program)
	if err != nil {
		return err
	}
	k.secondPath = "/var/lib/podproof-kubelet-" + key
	return k.log.Step("Giving the workers kubelet "+k.second.version+" to upgrade from", func() error { return k.cluster.Install(ctx, program, k.secondPath) })
}

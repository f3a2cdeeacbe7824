package measure

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/build/kubebuild"
)

// gate times the first release's gate and then this one's, each from no cluster, with warm caches and the same Kubernetes programs.
func (b *bench) gate(ctx context.Context) error {
	took, err := b.gateOfFirstRelease(ctx)
	if err != nil {
		return err
	}
	b.GateOfFirstReleaseSeconds = tenths(took.Seconds())
	return b.time(ctx, &b.GateSeconds, "gate", "--profile", "gate")
}

func (b *bench) gateOfFirstRelease(ctx context.Context) (took time.Duration, err error) {
	release, err := kubebuild.Pinned(ctx, b.store, b.log)
	if err != nil {
		return 0, err
	}
	dir, remove, err := b.store.Scratch("bench")
	if err != nil {
		return 0, err
	}
	defer remove()
	old := func(ctx context.Context, args ...string) error {
		cmd := command.New(ctx, filepath.Join(dir, "podproof"), args...)
		cmd.Env, cmd.WaitDelay = append(os.Environ(), cache.EnvVar+"="+filepath.Join(dir, "cache")), stopGrace
		_, err := command.Output(cmd)
		return err
	}
	const build = `mkdir "$1/source"; git archive "$2" | tar -C "$1/source" -x; go -C "$1/source" build -o .. ./cmd/podproof`
	if _, err := command.Run(ctx, "sh", "-ec", build, "sh", dir, firstRelease); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, old(context.WithoutCancel(ctx), "clean", "--caches")) }()
	run := []string{"run", "--kubernetes", filepath.Dir(release.Path("kubelet")), "--artifacts", filepath.Join(b.dir, "bench", "gate-"+firstRelease)}
	if err := old(ctx, append(run, "--focus", "generation.unschedulable")...); err != nil {
		return 0, err
	}
	began := time.Now()
	err = old(ctx, append(run, "--profile", "gate")...)
	return time.Since(began), err
}

package measure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/build/candidate"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/provision/cluster"
	"github.com/podproof/podproof/internal/provision/engine"
)

// Parts are the names of the measurements, in the order they are taken.
var Parts = []string{"upstream", "scale", "kubelet", "restarts", "full", "gate", "serial", "setup"}

type bench struct {
	Figures
	dir   string
	store cache.Dir
	log   *progress.Log
	// parts are the measurements to take, or none for all.
	parts []string
	// kept is the cluster that the first measurements share.
	kept cluster.Cluster
	// breakdown says where the full run's time went.
	breakdown string
}

// Bench takes the named measurements, or with no names all, and writes bench.json in dir.
func Bench(ctx context.Context, parts []string, dir string, out io.Writer) (err error) {
	b := &bench{Figures: Figures{FormatVersion: 1, Cores: runtime.NumCPU()}, parts: parts, dir: dir, log: progress.New(out)}
	if b.store, err = cache.Default(); err != nil {
		return err
	}
	if !slices.Equal(parts, []string{"setup"}) {
		err = b.onKeptCluster(ctx)
	}
	if err == nil {
		err = b.take(ctx, steps{"full": b.full, "gate": b.gate, "serial": b.serial, "setup": b.setUp})
	}
	content, jsonErr := json.MarshalIndent(b.Figures, "", "  ")
	file := filepath.Join(dir, "bench.json")
	_, _ = fmt.Fprintf(out, "\n%s%s\nFigures: %s\n", b.breakdown, b.table(), file)
	return errors.Join(err, jsonErr, os.WriteFile(file, append(content, '\n'), 0o644))
}

type steps map[string]func(context.Context) error

func (b *bench) take(ctx context.Context, steps steps) error {
	for _, part := range Parts {
		if steps[part] != nil && (len(b.parts) == 0 || slices.Contains(b.parts, part)) {
			if err := b.log.Step("Measuring "+part, func() error { return steps[part](ctx) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// pass times a run. One that does not pass has not done the work, so its time means nothing.
func (b *bench) pass(ctx context.Context, name string, args ...string) (outcome, error) {
	if newest, _ := cluster.Newest(b.store); slices.Contains(args, "--reuse") && newest.Name != b.kept.Name {
		return outcome{}, errors.New("another run has kept a cluster meanwhile, and a measurement needs the machine to itself")
	}
	o, err := run(ctx, filepath.Join(b.dir, "bench", name), io.Discard, args...)
	if err == nil && o.report.ExitCode() != report.ExitOK {
		err = fmt.Errorf("the run did not pass:\n%s", o.report.Summary(o.dir))
	}
	return o, err
}

// onKeptCluster makes a cluster, and takes the measurements that share it. That also fills the caches, which the timed runs must find warm.
func (b *bench) onKeptCluster(ctx context.Context) error {
	var warmUp outcome
	err := b.log.Step("Warming the caches, and making a cluster", func() (err error) {
		warmUp, err = b.pass(ctx, "warm-up", "--keep", "--kind-config", "kind-configs/default.yaml", "--focus", "priority.displaces-running-pod gate-on")
		return err
	})
	records, _ := cluster.Records(b.store) // A damaged record hides no other.
	i := slices.IndexFunc(records, warmUp.ranOn)
	if i < 0 {
		return errors.Join(err, errors.New("no spec ran; `podproof clean` removes what is left of the cluster"))
	}
	after := context.WithoutCancel(ctx)
	eng, openErr := engine.Open(after, records[i].EngineKind, b.store)
	if openErr != nil {
		return errors.Join(err, openErr)
	}
	b.kept = cluster.Cluster{Record: records[i], Engine: eng}
	if err == nil {
		err = b.take(ctx, steps{"upstream": b.upstream, "scale": b.scale, "kubelet": b.kubelet, "restarts": b.restarts})
	}
	return errors.Join(err, b.kept.Delete(after), eng.Close(after))
}

// ranOn knows a run's cluster by its workers' names, since others may have been kept meanwhile.
func (o outcome) ranOn(record cluster.Record) bool {
	isWorker := func(node string) bool { return strings.HasPrefix(node, record.Name+"-") }
	return o.report != nil && slices.ContainsFunc(o.report.Guarantees, func(e report.Entry) bool {
		return slices.ContainsFunc(e.Specs, func(spec report.Spec) bool { return slices.ContainsFunc(spec.Nodes, isWorker) })
	})
}

func (b *bench) full(ctx context.Context) error {
	before := busyTime()
	o, err := b.pass(ctx, "full")
	if err == nil {
		b.FullSeconds = tenths(o.wall.Seconds())
		b.breakdown, err = breakdown(o, (busyTime()-before)/time.Duration(b.Cores))
	}
	return err
}

func (b *bench) serial(ctx context.Context) error {
	err := b.time(ctx, &b.SerialSeconds, "serial", "--procs", "1")
	if b.FullSeconds > 0 {
		b.SpeedupVsSerial = tenths(b.SerialSeconds / b.FullSeconds)
	}
	return err
}

// kubelet takes the candidate for the new binary, as it is at hand and is not the cluster's.
func (b *bench) kubelet(ctx context.Context) error {
	program, err := candidate.Kubelet(ctx, b.store, b.log)
	if err != nil {
		return err
	}
	release, err := kubebuild.Pinned(ctx, b.store, b.log)
	if err != nil {
		return err
	}
	if err := b.time(ctx, &b.KubeletSeconds, "kubelet", "--reuse", "--kubelet", program, "--focus", "restart.catches-up"); err != nil {
		return err
	}
	return b.kept.ReplaceKubelet(ctx, release.Path("kubelet"))
}

func (b *bench) scale(ctx context.Context) error {
	for _, pods := range []int{11, 110} {
		spec := fmt.Sprintf("%d-pods", pods)
		o, err := b.pass(ctx, spec, "--reuse", "--focus", "scale.full-node "+spec)
		if err != nil {
			return err
		}
		b.Scale = append(b.Scale, ScaleFigures{Pods: pods, Seconds: tenths(o.wall.Seconds()), CPUSeconds: tenths(o.cpu.Seconds()), PeakMiB: o.peakMiB})
	}
	return nil
}

func (b *bench) time(ctx context.Context, seconds *float64, name string, args ...string) error {
	o, err := b.pass(ctx, name, args...)
	if err == nil {
		*seconds = tenths(o.wall.Seconds())
	}
	return err
}

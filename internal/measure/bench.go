package measure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/cache"
	"github.com/podproof/podproof/internal/candidate"
	"github.com/podproof/podproof/internal/cluster"
	"github.com/podproof/podproof/internal/engine"
	"github.com/podproof/podproof/internal/progress"
)

// Figures is bench.json. What was not measured is left out.
type Figures struct {
	FormatVersion int `json:"formatVersion"`
	Cores         int `json:"cores"`

	FullSeconds     float64 `json:"full_seconds,omitempty"`
	GateSeconds     float64 `json:"gate_seconds,omitempty"`
	KubeletSeconds  float64 `json:"kubelet_seconds,omitempty"`
	SerialSeconds   float64 `json:"serial_seconds,omitempty"`
	SpeedupVsSerial float64 `json:"speedup_vs_serial,omitempty"`

	UpstreamSeconds        float64 `json:"upstream_seconds,omitempty"`
	UpstreamSlowestSeconds float64 `json:"upstream_slowest_seconds,omitempty"`
	SameBehavioursSeconds  float64 `json:"same_behaviours_seconds,omitempty"`
	SpeedupVsUpstream      float64 `json:"speedup_vs_upstream,omitempty"`
	SpeedupWithoutSlowest  float64 `json:"speedup_vs_upstream_without_slowest,omitempty"`

	Scale []ScaleFigures `json:"scale,omitempty"`
}

// ScaleFigures is the cost of the profile scale with some number of pods.
type ScaleFigures struct {
	Pods       int     `json:"pods"`
	Seconds    float64 `json:"seconds"`
	CPUSeconds float64 `json:"runner_cpu_seconds"`
	PeakMiB    int64   `json:"runner_peak_mib"`
}

// Parts are the names of the measurements, in the order they are taken.
var Parts = []string{"upstream", "scale", "kubelet", "full", "gate", "serial"}

type bench struct {
	Figures
	dir   string
	store cache.Dir
	log   *progress.Log
	// kept names the cluster that the first measurements share.
	kept string
	// account says where the full run's time went.
	account string
}

// Bench takes the named measurements, or with no names all, and writes bench.json in dir.
func Bench(ctx context.Context, parts []string, dir string, out io.Writer) (err error) {
	b := &bench{Figures: Figures{FormatVersion: 1, Cores: runtime.NumCPU()}, dir: dir, log: progress.New(out)}
	if b.store, err = cache.Default(); err != nil {
		return err
	}
	wanted := func(part string) bool { return len(parts) == 0 || slices.Contains(parts, part) }
	err = b.onKeptCluster(ctx, func(c *cluster.Cluster) error {
		// The kubelet is replaced last, because the cluster keeps it.
		return b.take(ctx, wanted, map[string]func(context.Context) error{
			"upstream": func(ctx context.Context) error { return b.upstream(ctx, c) }, "scale": b.scale, "kubelet": b.kubelet,
		})
	})
	if err == nil {
		err = b.take(ctx, wanted, map[string]func(context.Context) error{"full": b.full, "gate": b.gate, "serial": b.serial})
	}
	content, jsonErr := json.MarshalIndent(b.Figures, "", "  ")
	file := filepath.Join(dir, "bench.json")
	_, _ = fmt.Fprintf(out, "\n%s%s\nFigures: %s\n", b.account, b.table(), file)
	return errors.Join(err, jsonErr, os.WriteFile(file, append(content, '\n'), 0o644))
}

func (b *bench) take(ctx context.Context, wanted func(string) bool, steps map[string]func(context.Context) error) error {
	for _, part := range Parts {
		if steps[part] != nil && wanted(part) {
			if err := b.log.Step("Measuring "+part, func() error { return steps[part](ctx) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// pass times a run. One that does not pass has not done the work, so its time means nothing.
func (b *bench) pass(ctx context.Context, name string, args ...string) (outcome, error) {
	if newest, _ := cluster.Newest(b.store); slices.Contains(args, "--reuse") && newest.Name != b.kept {
		return outcome{}, errors.New("another run has kept a cluster meanwhile, and a measurement needs the machine to itself")
	}
	o, err := run(ctx, filepath.Join(b.dir, "bench", name), io.Discard, args...)
	if err == nil && o.report.ExitCode() != report.ExitOK {
		err = fmt.Errorf("the run did not pass:\n%s", o.report.Summary(o.dir))
	}
	return o, err
}

// onKeptCluster makes a cluster for use. That also fills the caches, which the timed runs must find warm.
func (b *bench) onKeptCluster(ctx context.Context, use func(*cluster.Cluster) error) error {
	var warmUp outcome
	err := b.log.Step("Warming the caches, and making a cluster", func() (err error) {
		warmUp, err = b.pass(ctx, "warm-up", "--keep", "--focus", "priority.displaces-running-pod gate-on")
		return err
	})
	record, found := b.clusterOf(warmUp)
	if b.kept = record.Name; !found {
		return errors.Join(err, errors.New("no spec ran; `podproof clean` removes what is left of the cluster"))
	}
	after := context.WithoutCancel(ctx)
	eng, openErr := engine.Open(after, record.EngineKind, b.store)
	if openErr != nil {
		return errors.Join(err, openErr)
	}
	c := &cluster.Cluster{Record: record, Engine: eng}
	if err == nil {
		err = use(c)
	}
	return errors.Join(err, c.Delete(after), eng.Close(after))
}

// clusterOf finds the cluster that a run kept by its workers' names, since others may have been kept meanwhile.
func (b *bench) clusterOf(o outcome) (cluster.Record, bool) {
	records, _ := cluster.Records(b.store) // With an error there are none.
	for _, record := range records {
		if o.report != nil && slices.ContainsFunc(o.report.Guarantees[0].Specs[0].Nodes, func(node string) bool { return strings.HasPrefix(node, record.Name+"-") }) {
			return record, true
		}
	}
	return cluster.Record{}, false
}

func (b *bench) full(ctx context.Context) error {
	before := busyTime()
	o, err := b.pass(ctx, "full")
	if err == nil {
		b.FullSeconds = tenths(o.wall.Seconds())
		b.account, err = account(o, (busyTime()-before)/time.Duration(b.Cores))
	}
	return err
}

func (b *bench) gate(ctx context.Context) error {
	return b.time(ctx, &b.GateSeconds, "gate", "--profile", "gate")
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
	return b.time(ctx, &b.KubeletSeconds, "kubelet", "--reuse", "--kubelet", program, "--focus", "restart.catches-up")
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

func tenths(x float64) float64 {
	return math.Round(x*10) / 10
}

// table sets each figure beside its target, which is for 2 cores.
func (f Figures) table() string {
	var t strings.Builder
	t.WriteString("| Work | Measured | Target | Met |\n|---|---|---|---|\n")
	row := func(work string, measured, target float64, unit string) {
		if met := unit == "s" && measured <= target || unit != "s" && measured >= target; measured > 0 {
			fmt.Fprintf(&t, "| %s | %.1f %s | %.0f %[3]s | %[5]s |\n", work, measured, unit, target, map[bool]string{true: "yes", false: "no"}[met])
		}
	}
	row("Default run, from no cluster to the report", f.FullSeconds, 300, "s")
	row("`--profile gate`", f.GateSeconds, 240, "s")
	row("A new kubelet on a kept cluster, one guarantee", f.KubeletSeconds, 30, "s")
	row("Against `--procs 1`", f.SpeedupVsSerial, 3, "times")
	row("Against upstream's eight specs", f.SpeedupVsUpstream, 10, "times")
	row("The same, without their slowest", f.SpeedupWithoutSlowest, 4, "times")
	for _, s := range f.Scale {
		fmt.Fprintf(&t, "| %d pods on a node | %.1f s; the runner takes %.1f s of CPU and %d MiB | | |\n", s.Pods, s.Seconds, s.CPUSeconds, s.PeakMiB)
	}
	return t.String()
}

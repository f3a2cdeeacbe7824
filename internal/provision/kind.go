package provision

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/base/skew"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/build/coverage"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/provision/cluster"
	"github.com/podproof/podproof/internal/provision/engine"
	"github.com/podproof/podproof/internal/provision/host"
)

// emulationSlowdown scales the time-outs of a virtual machine that has no KVM.
const emulationSlowdown = 4

// notAlways are the features that podproof's own node has only on some hosts, or with some flags.
var notAlways = []history.Feature{
	history.BlockVolumes, history.CgroupV2, history.ExclusiveCPUs, history.ScratchDisks, history.ScratchImages, history.SecondKubelet, history.VirtualMachine,
}

// kindCluster is a kind cluster of podproof's own, as far as it has been set up.
type kindCluster struct {
	*Request
	store cache.Dir
	log   *progress.Log
	// prefix tells this run's namespaces and faults from those of others on a kept cluster.
	prefix string
	// kept is the cluster that --reuse found.
	kept cluster.Record

	host    host.Plan
	engine  *engine.Engine
	image   string
	kubectl string
	// ownSystem is set when the image was built here throughout.
	ownSystem bool
	candidate candidateBuild
	// secondPath is where the workers have the kubelet to upgrade from.
	secondPath string
	covered    *coverage.Kubelet
	cluster    *cluster.Cluster
	release    func()
}

func newKindCluster(r *Request) (_ ClusterProvider, err error) {
	k := &kindCluster{Request: r, prefix: "podproof-" + strings.ToLower(rand.Text()[:4]) + "-"}
	if k.store, err = cache.Default(); err != nil || !r.Reuse {
		return k, err
	}
	if k.kept, err = cluster.Newest(k.store); err != nil {
		return nil, usage.Wrap(fmt.Errorf("--reuse: %w", err))
	}
	if k.kept.Workers > 0 { // An older podproof did not note them.
		err = r.checkWorkers("the kept cluster "+k.kept.Name, k.kept.Workers, "make another with --keep")
	}
	if r.Kubelet != "" {
		err = errors.Join(err, skew.Check(r.kubeletVersion, k.kept.Version))
	}
	if r.ChangedSince != "" {
		err = errors.Join(err, skew.Check(r.Source.Version, k.kept.Version))
	}
	return k, usage.Wrap(err)
}

func (k *kindCluster) Plan() (string, []testbed.Listing, error) {
	plan := "It would use " + k.describe() + ", touch no other, and run:\n"
	for _, l := range k.specs {
		plan += "  " + l.Text() + "\n"
	}
	return plan, nil, nil
}

// describe says how large the cluster is, and what it has that no flag of this run's shows.
func (k *kindCluster) describe() string {
	if k.VM {
		return "a new kind cluster with " + english.Plural(k.config.Workers(), "virtual machine", "")
	}
	if !k.Reuse {
		return "a new kind cluster with " + english.Plural(k.config.Workers(), "worker", "")
	}
	words := "the kept cluster " + k.kept.Name
	if k.kept.Workers > 0 {
		words += " with " + english.Plural(k.kept.Workers, "worker", "")
	}
	if k.kept.Kubelet != "" && k.Kubelet+k.ChangedSince == "" && !k.StockKubelet {
		words += ", which still runs the kubelet " + k.kept.Kubelet + " (--stock-kubelet undoes that)"
	}
	return words
}

func (k *kindCluster) SetUp(ctx context.Context, log *progress.Log) (ReadyCluster, error) {
	k.log = log
	steps := []func(context.Context) error{k.prepareHost, k.removeOrphans, k.prepareImage, k.createCluster, k.loadBusybox, k.loadImages, k.startAddOns, k.installKubelet, k.installCoverage, k.installCandidate, k.installSecondKubelet}
	if k.Reuse {
		steps = []func(context.Context) error{k.reuseCluster, k.removeOrphans, k.loadImages, k.startAddOns, k.restoreKubelet, k.installKubelet, k.installCoverage, k.installCandidate, k.installSecondKubelet}
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return ReadyCluster{}, err
		}
	}
	target := testbed.Target{
		Kubeconfig: k.cluster.Kubeconfig(), Workers: map[string]testbed.Worker{},
		Image: k.cluster.WorkloadImage, Prefix: k.prefix, Disposable: !k.Keep && !k.Reuse,
		Candidate: k.candidate.path, CandidateOutcome: k.candidate.outcome, Claimed: k.claimed(), SecondKubelet: k.secondPath, FlipGates: k.FlipGates,
		Coverage: k.covered != nil && len(k.covered.Blocks) > 0,
	}
	if k.cluster.OwnSystem && !k.cluster.UserConfig { // It is known to have all that does not depend on the host, so one that is lacking is a fault.
		target.Claimed = slices.DeleteFunc(history.Features(), func(f history.Feature) bool {
			return slices.Contains(notAlways, f) && !slices.Contains(k.claimed(), f)
		})
	}
	if k.cluster.Emulated {
		log.Printf("The virtual machines have no KVM, so they are emulated, and time-outs are %d times as long", emulationSlowdown)
		target.Slowdown = emulationSlowdown
	}
	workers, err := k.cluster.Workers(ctx)
	for _, name := range workers {
		worker, unreached := k.cluster.Reach(ctx, name)
		target.Workers[name], err = worker, cmp.Or(err, unreached)
	}
	return ReadyCluster{
		Target: target, Version: k.cluster.Version, NodeImage: k.image, LacksAddOns: !k.cluster.AddOns, Covered: k.covered, Scratch: k.cluster.Path(""), Enter: k.engine.InNetwork,
	}, err
}

func (k *kindCluster) prepareHost(ctx context.Context) (err error) {
	facts := host.Inspect(ctx)
	k.host = facts.Plan(k.system())
	if len(k.host.Problems) > 0 {
		return errors.New(strings.Join(k.host.Problems, "\n"))
	}
	k.log.Printf("Using %s", describeEngine(facts, k.host))
	if k.inotifyAdvice != "" {
		k.log.Printf("Warning: %s", k.inotifyAdvice)
	}
	if len(k.host.Install) > 0 {
		step := "Installing the missing packages " + strings.Join(k.host.Install, ", ")
		if err := k.log.Step(step, func() error { return host.Install(ctx, k.host.Install) }); err != nil {
			return err
		}
	}
	k.engine, err = engine.Open(ctx, k.host.Engine, k.store)
	return err
}

// removeOrphans removes the clusters of runs that were killed. A failure to is no reason not to run.
func (k *kindCluster) removeOrphans(ctx context.Context) error {
	records, errs := cluster.Records(k.store)
	for _, record := range records {
		if inUse, err := record.InUse(); record.Temporary && !inUse && err == nil {
			errs = errors.Join(errs, k.log.Step("Deleting cluster "+record.Name+", which a killed run left", func() error {
				return removeCluster(ctx, k.store, record, io.Discard)
			}))
		}
	}
	if errs != nil {
		k.log.Printf("Warning: %v", errs)
	}
	return nil
}

func (k *kindCluster) createCluster(ctx context.Context) error {
	record, release, err := cluster.NewRecord(k.store, k.engine.Kind, !k.Keep)
	if err != nil {
		return err
	}
	record.Kubectl, record.NodeImage, record.UserBuild, record.Workers = k.kubectl, k.image, k.Kubernetes != "", k.config.Workers()
	record.VM, record.OwnSystem, record.UserConfig = k.VM, k.ownSystem, k.KindConfig != ""
	k.cluster, k.release = &cluster.Cluster{Record: record, Engine: k.engine}, release

	return k.log.Step(fmt.Sprintf("Creating cluster %s with %s", record.Name, english.Plural(record.Workers, "worker", "")), func() error {
		return k.cluster.Create(ctx, k.config, k.gates)
	})
}

func (k *kindCluster) reuseCluster(ctx context.Context) (err error) {
	k.log.Printf("Reusing %s", k.describe())
	if k.engine, err = engine.Open(ctx, k.kept.EngineKind, k.store); err != nil {
		return err
	}
	if k.release, err = k.kept.Use(); err != nil {
		return err
	}
	if _, err := k.engine.Run(ctx, "exec", k.kept.ControlPlane(), "true"); err != nil {
		return fmt.Errorf("cluster %s is not running; `podproof clean` removes it: %w", k.kept.Name, err)
	}
	k.cluster, k.image = &cluster.Cluster{Record: k.kept, Engine: k.engine}, k.kept.NodeImage
	return nil
}

// SaveLogs does not keep a user waiting who has just interrupted the run.
func (k *kindCluster) SaveLogs(ctx context.Context, dir string) {
	if k.cluster == nil || ctx.Err() != nil {
		return
	}
	if err := k.cluster.SaveLogs(ctx, dir, k.Secrets); err != nil {
		k.log.Printf("The nodes' logs could not be saved: %v", err)
	}
}

// TearDown reports its failures and goes on: they do not change the verdict.
func (k *kindCluster) TearDown(runCtx context.Context) error {
	ctx := context.WithoutCancel(runCtx)
	k.candidate.stop()
	var errs error
	switch {
	case k.cluster == nil:
	case k.Reuse, k.Keep && k.cluster.WorkloadImage != "": // No command could use one that never came up.
		if runCtx.Err() != nil {
			errs = k.log.Step("Putting the workers back", func() error { return k.cluster.Undo(ctx, k.prefix) })
		}
		self := os.Args[0]
		k.log.Printf("Kept cluster %s. `%s kubectl get pods -A` reaches it, and `%s clean` removes it.", k.cluster.Name, self, self)
		k.log.Printf("To use it as an existing cluster: %s", command.Line(k.engine.InNetwork(self, "run", "--kubeconfig", k.cluster.Kubeconfig())...))
	default:
		errs = k.log.Step("Deleting cluster "+k.cluster.Name, func() error { return k.cluster.Delete(ctx) })
	}
	if k.release != nil {
		k.release()
	}
	if k.engine != nil {
		errs = errors.Join(errs, k.engine.Close(ctx))
	}
	if errs != nil {
		k.log.Printf("Not everything was removed; run `podproof clean`: %v", errs)
	}
	return nil
}

func (k *kindCluster) Close() {}

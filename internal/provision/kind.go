package provision

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"sigs.k8s.io/kind/pkg/apis/config/defaults"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/base/skew"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/build/candidate"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/build/nodeimage"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/provision/cluster"
	"github.com/podproof/podproof/internal/provision/engine"
	"github.com/podproof/podproof/internal/provision/host"
)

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
	// candidate is the candidate kubelet's path on the workers.
	candidate string
	cluster   *cluster.Cluster
	release   func()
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
	if !k.Reuse {
		return "a new kind cluster with " + english.Plural(k.config.Workers(), "worker", "")
	}
	words := "the kept cluster " + k.kept.Name
	if k.kept.Workers > 0 {
		words += " with " + english.Plural(k.kept.Workers, "worker", "")
	}
	if k.kept.Kubelet != "" && k.Kubelet == "" && !k.StockKubelet {
		words += ", which still runs the kubelet " + k.kept.Kubelet + " (--stock-kubelet undoes that)"
	}
	return words
}

func (k *kindCluster) SetUp(ctx context.Context, log *progress.Log) (ReadyCluster, error) {
	k.log = log
	steps := []func(context.Context) error{k.prepareHost, k.removeOrphans, k.prepareImage, k.createCluster, k.loadBusybox, k.loadImages, k.installKubelet, k.installCandidate}
	if k.Reuse {
		steps = []func(context.Context) error{k.reuseCluster, k.removeOrphans, k.loadImages, k.restoreKubelet, k.installKubelet, k.installCandidate}
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return ReadyCluster{}, err
		}
	}
	target := testbed.Target{
		Kubeconfig: k.cluster.Kubeconfig(), Workers: map[string]testbed.Worker{},
		Image: k.cluster.WorkloadImage, Candidate: k.candidate, Prefix: k.prefix, Disposable: !k.Keep && !k.Reuse,
	}
	shells, err := k.cluster.WorkerShells(ctx)
	for name, shell := range shells {
		target.Workers[name] = testbed.Worker{Exec: shell}
	}
	return ReadyCluster{Target: target, Version: k.cluster.Version, NodeImage: k.image, Scratch: k.cluster.Path(""), Enter: k.engine.InNetwork}, err
}

func (k *kindCluster) prepareHost(ctx context.Context) (err error) {
	facts := host.Inspect(ctx)
	k.host = facts.Plan(k.NodeImage == "")
	if len(k.host.Problems) > 0 {
		return errors.New(strings.Join(k.host.Problems, "\n"))
	}
	k.log.Printf("Using %s", describeEngine(facts, k.host))
	for _, warning := range k.host.Warnings {
		k.log.Printf("Warning: %s", warning)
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

func (k *kindCluster) prepareImage(ctx context.Context) error {
	var rootfs string
	if k.NodeImage == "" && k.host.CannotBuild == "" {
		// This comes first, because it is the likelier to fail and the quicker.
		var err error
		if rootfs, err = nodeimage.Rootfs(ctx, k.store, k.log); ctx.Err() != nil {
			return err
		} else if err != nil {
			k.host.CannotBuild = err.Error()
		}
	}
	switch {
	case k.NodeImage != "":
		k.image = k.NodeImage
		k.log.Printf("Using the node image %s instead of building one", k.image)
	case k.host.CannotBuild != "" && k.Kubernetes != "":
		return errors.New("--kubernetes needs a node image to be built, and this host cannot: " + k.host.CannotBuild)
	case k.host.CannotBuild != "":
		k.image = defaults.Image
		k.log.Printf("Using kind's published node image %s, because this host cannot build one: %s", k.image, k.host.CannotBuild)
	default:
		release, err := k.Source.Release(ctx, k.store, k.log)
		if err != nil {
			return err
		}
		k.kubectl = release.Path("kubectl")
		k.image, err = nodeimage.Ensure(ctx, rootfs, release, k.engine, k.store, k.log)
		return err
	}
	if err := k.log.Step("Getting "+k.image, func() error { return k.engine.Fetch(ctx, k.image) }); err != nil {
		return err
	}
	return k.checkImage(ctx)
}

// checkImage refuses an image that is no node image, or that --kubelet may not join.
func (k *kindCluster) checkImage(ctx context.Context) error {
	version, err := k.engine.Run(ctx, "run", "--rm", "--network=none", "--entrypoint=cat", k.image, "/kind/version")
	if err != nil {
		return fmt.Errorf("%s is not a kind node image: %w", k.image, err)
	}
	if k.Kubelet == "" {
		return nil
	}
	return usage.Wrap(skew.Check(k.kubeletVersion, version))
}

func (k *kindCluster) createCluster(ctx context.Context) error {
	record, release, err := cluster.NewRecord(k.store, k.engine.Kind, !k.Keep)
	if err != nil {
		return err
	}
	record.Kubectl, record.NodeImage, record.UserBuild, record.Workers = k.kubectl, k.image, k.Kubernetes != "", k.config.Workers()
	k.cluster, k.release = &cluster.Cluster{Record: record, Engine: k.engine}, release
	spec := cluster.Spec{Config: k.config, Image: k.image, ForeignImage: k.kubectl == "", FeatureGates: k.gates}
	return k.log.Step(fmt.Sprintf("Creating cluster %s with %s", record.Name, english.Plural(record.Workers, "worker", "")), func() error {
		return k.cluster.Create(ctx, spec)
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

// loadBusybox makes sure that the workers hold the image of the specs' pods.
func (k *kindCluster) loadBusybox(ctx context.Context) error {
	image := testbed.LocalBusybox
	held, err := k.engine.Run(ctx, "exec", k.cluster.ControlPlane(), "ctr", "--namespace", "k8s.io", "images", "list", "--quiet")
	if err != nil {
		return err
	}
	if !strings.Contains(held, image) {
		image = "docker.io/library/" + testbed.PublishedBusybox
		if err := k.log.Step("Loading "+image+" into the workers", func() error { return k.cluster.LoadImage(ctx, image) }); err != nil {
			return err
		}
	}
	k.cluster.WorkloadImage = image
	return k.cluster.Save()
}

func (k *kindCluster) loadImages(ctx context.Context) error {
	for _, archive := range k.LoadImages {
		if err := k.log.Step("Loading "+archive+" into the workers", func() error { return k.cluster.LoadArchive(ctx, archive) }); err != nil {
			return err
		}
	}
	return nil
}

func (k *kindCluster) installKubelet(ctx context.Context) error {
	if k.Kubelet == "" {
		return nil
	}
	// This is saved first, since a failure may leave it on some of the workers.
	path, err := filepath.Abs(k.Kubelet)
	k.cluster.Kubelet = k.kubeletVersion + " from " + path
	if err := errors.Join(err, k.cluster.Save()); err != nil {
		return err
	}
	return k.log.Step("Putting kubelet "+k.kubeletVersion+" on the workers", func() error { return k.cluster.ReplaceKubelet(ctx, k.Kubelet) })
}

// restoreKubelet takes the control plane's, which is never replaced.
func (k *kindCluster) restoreKubelet(ctx context.Context) error {
	if !k.StockKubelet {
		return nil
	}
	return k.log.Step("Putting the stock kubelet back on the workers", func() error {
		stock := k.cluster.Path(k.prefix + "kubelet")
		defer func() { _ = os.Remove(stock) }()
		if _, err := k.engine.Run(ctx, "cp", k.cluster.ControlPlane()+":/usr/bin/kubelet", stock); err != nil {
			return err
		}
		if err := k.cluster.ReplaceKubelet(ctx, stock); err != nil {
			return err
		}
		k.cluster.Kubelet = ""
		return k.cluster.Save()
	})
}

func (k *kindCluster) installCandidate(ctx context.Context) error {
	// Every spec runs on a build of the user's, and none on the candidate.
	if k.cluster.UserBuild || k.cluster.Kubelet != "" || !slices.ContainsFunc(k.specs, func(l testbed.Listing) bool { return l.Spec.Candidate }) {
		return nil
	}
	if err := skew.Check(kubebuild.Version, k.cluster.Version); err != nil {
		k.log.Printf("The candidate kubelet cannot join a control plane of %s, so its specs do not apply", k.cluster.Version)
		return nil
	}
	built, err := candidate.Kubelet(ctx, k.store, k.log)
	if err != nil {
		return err
	}
	// The path holds the name of the build, so that a kept cluster never runs an older one.
	k.candidate = "/var/lib/podproof-" + filepath.Base(filepath.Dir(built))
	return k.cluster.Install(ctx, built, k.candidate)
}

// SaveLogs does not keep a user waiting who has just interrupted the run.
func (k *kindCluster) SaveLogs(ctx context.Context, dir string) {
	if k.cluster == nil || ctx.Err() != nil {
		return
	}
	if err := k.cluster.SaveLogs(ctx, dir); err != nil {
		k.log.Printf("The nodes' logs could not be saved: %v", err)
	}
}

// TearDown reports its failures and goes on: they do not change the verdict.
func (k *kindCluster) TearDown(runCtx context.Context) error {
	ctx := context.WithoutCancel(runCtx)
	var errs error
	switch {
	case k.cluster == nil:
	case k.Reuse, k.Keep && k.cluster.WorkloadImage != "": // No command could use one that never came up.
		if runCtx.Err() != nil {
			errs = k.log.Step("Putting the workers back", func() error { return k.cluster.Undo(ctx, k.prefix) })
		}
		self := os.Args[0]
		k.log.Printf("Kept cluster %k. `%s kubectl get pods -A` reaches it, and `%s clean` removes it.", k.cluster.Name, self, self)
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

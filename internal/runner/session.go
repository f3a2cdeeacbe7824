package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kind/pkg/apis/config/defaults"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/build/candidate"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/build/nodeimage"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/provision/cluster"
	"github.com/podproof/podproof/internal/provision/engine"
	"github.com/podproof/podproof/internal/provision/host"
)

// session is the venue that is a kind cluster of podproof's own, as far as it has been set up.
type session struct {
	*job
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

func newSession(j *job) (_ *session, err error) {
	s := &session{job: j, prefix: "podproof-" + strings.ToLower(rand.Text()[:4]) + "-"}
	if s.store, err = cache.Default(); err != nil || !j.Reuse {
		return s, err
	}
	if s.kept, err = cluster.Newest(s.store); err != nil {
		return nil, Usage(fmt.Errorf("--reuse: %w", err))
	}
	if j.Kubelet != "" {
		err = kubebuild.CheckSkew(j.kubeletVersion, s.kept.Version)
	}
	return s, Usage(err)
}

func (s *session) plan() (string, error) {
	plan := fmt.Sprintf("It would make a kind cluster with %d workers, touch no other, and run:\n", s.config.Workers())
	if s.Reuse {
		plan = "It would use the kept cluster " + s.kept.Name + ", touch no other, and run:\n"
	}
	for _, l := range s.toRun {
		plan += "  " + l.Text() + "\n"
	}
	return plan, nil
}

func (s *session) setUp(ctx context.Context, log *progress.Log) (stage, error) {
	s.log = log
	steps := []func(context.Context) error{s.prepareHost, s.removeOrphans, s.prepareImage, s.createCluster, s.loadBusybox, s.loadImages, s.installKubelet, s.installCandidate}
	if s.Reuse {
		steps = []func(context.Context) error{s.reuseCluster, s.removeOrphans, s.loadImages, s.installKubelet, s.installCandidate}
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return stage{}, err
		}
	}
	target := testbed.Target{
		Kubeconfig: s.cluster.Kubeconfig(), Workers: map[string]testbed.Worker{},
		Image: s.cluster.WorkloadImage, Candidate: s.candidate, Prefix: s.prefix, Disposable: !s.Keep && !s.Reuse,
	}
	shells, err := s.cluster.WorkerShells(ctx)
	for name, shell := range shells {
		target.Workers[name] = testbed.Worker{Exec: shell}
	}
	return stage{target: target, version: s.cluster.Version, nodeImage: s.image, scratch: s.cluster.Path(""), enter: s.engine.InNetwork}, err
}

func (s *session) prepareHost(ctx context.Context) (err error) {
	facts := host.Inspect(ctx)
	s.host = facts.Plan(s.NodeImage == "")
	if len(s.host.Problems) > 0 {
		return errors.New(strings.Join(s.host.Problems, "\n"))
	}
	s.log.Printf("Using %s", describeEngine(facts, s.host))
	for _, warning := range s.host.Warnings {
		s.log.Printf("Warning: %s", warning)
	}
	if len(s.host.Install) > 0 {
		step := "Installing the missing packages " + strings.Join(s.host.Install, ", ")
		if err := s.log.Step(step, func() error { return host.Install(ctx, s.host.Install) }); err != nil {
			return err
		}
	}
	s.engine, err = engine.Open(ctx, s.host.Engine, s.store)
	return err
}

// removeOrphans removes the clusters of runs that were killed. A failure to is no reason not to run.
func (s *session) removeOrphans(ctx context.Context) error {
	records, errs := cluster.Records(s.store)
	for _, record := range records {
		if inUse, err := record.InUse(); record.Temporary && !inUse && err == nil {
			errs = errors.Join(errs, s.log.Step("Deleting cluster "+record.Name+", which a killed run left", func() error {
				return removeCluster(ctx, s.store, record, io.Discard)
			}))
		}
	}
	if errs != nil {
		s.log.Printf("Warning: %v", errs)
	}
	return nil
}

func (s *session) prepareImage(ctx context.Context) error {
	var rootfs string
	if s.NodeImage == "" && s.host.CannotBuild == "" {
		// This comes first, because it is the likelier to fail and the quicker.
		var err error
		if rootfs, err = nodeimage.Rootfs(ctx, s.store, s.log); ctx.Err() != nil {
			return err
		} else if err != nil {
			s.host.CannotBuild = err.Error()
		}
	}
	switch {
	case s.NodeImage != "":
		s.image = s.NodeImage
		s.log.Printf("Using the node image %s instead of building one", s.image)
	case s.host.CannotBuild != "" && s.Kubernetes != "":
		return errors.New("--kubernetes needs a node image to be built, and this host cannot: " + s.host.CannotBuild)
	case s.host.CannotBuild != "":
		s.image = defaults.Image
		s.log.Printf("Using kind's published node image %s, because this host cannot build one: %s", s.image, s.host.CannotBuild)
	default:
		release, err := s.source.Release(ctx, s.store, s.log)
		if err != nil {
			return err
		}
		s.kubectl = release.Path("kubectl")
		s.image, err = nodeimage.Ensure(ctx, rootfs, release, s.engine, s.store, s.log)
		return err
	}
	if err := s.log.Step("Getting "+s.image, func() error { return s.engine.Fetch(ctx, s.image) }); err != nil {
		return err
	}
	return s.checkImage(ctx)
}

// checkImage refuses an image that is no node image, or that --kubelet may not join.
func (s *session) checkImage(ctx context.Context) error {
	version, err := s.engine.Run(ctx, "run", "--rm", "--network=none", "--entrypoint=cat", s.image, "/kind/version")
	if err != nil {
		return fmt.Errorf("%s is not a kind node image: %w", s.image, err)
	}
	if s.Kubelet == "" {
		return nil
	}
	return Usage(kubebuild.CheckSkew(s.kubeletVersion, version))
}

func (s *session) createCluster(ctx context.Context) error {
	record, release, err := cluster.NewRecord(s.store, s.engine.Kind, !s.Keep)
	if err != nil {
		return err
	}
	record.Kubectl, record.NodeImage, record.UserBuild = s.kubectl, s.image, s.userBuild()
	s.cluster, s.release = &cluster.Cluster{Record: record, Engine: s.engine}, release
	spec := cluster.Spec{Config: s.config, Image: s.image, ForeignImage: s.kubectl == "", FeatureGates: s.gates}
	return s.log.Step(fmt.Sprintf("Creating cluster %s with %d workers", record.Name, s.config.Workers()), func() error {
		return s.cluster.Create(ctx, spec)
	})
}

func (s *session) reuseCluster(ctx context.Context) (err error) {
	s.log.Printf("Reusing cluster %s", s.kept.Name)
	if s.engine, err = engine.Open(ctx, s.kept.EngineKind, s.store); err != nil {
		return err
	}
	s.cluster, s.image = &cluster.Cluster{Record: s.kept, Engine: s.engine}, s.kept.NodeImage
	if s.release, err = s.kept.Use(); err != nil {
		return err
	}
	if _, err := s.engine.Run(ctx, "exec", s.kept.ControlPlane(), "true"); err != nil {
		return fmt.Errorf("cluster %s is not running; `podproof clean` removes it: %w", s.kept.Name, err)
	}
	return nil
}

// loadBusybox makes sure that the workers hold the image of the specs' pods.
func (s *session) loadBusybox(ctx context.Context) error {
	image := nodeimage.WorkloadImage
	held, err := s.engine.Run(ctx, "exec", s.cluster.ControlPlane(), "ctr", "--namespace", "k8s.io", "images", "list", "--quiet")
	if err != nil {
		return err
	}
	if !strings.Contains(held, image) {
		image = engine.Qualify(nodeimage.PublishedBusybox)
		if err := s.log.Step("Loading "+image+" into the workers", func() error { return s.cluster.LoadImage(ctx, image) }); err != nil {
			return err
		}
	}
	s.cluster.WorkloadImage = image
	return s.cluster.Save()
}

func (s *session) loadImages(ctx context.Context) error {
	for _, archive := range s.LoadImages {
		if err := s.log.Step("Loading "+archive+" into the workers", func() error { return s.cluster.LoadArchive(ctx, archive) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) installKubelet(ctx context.Context) error {
	if s.Kubelet == "" {
		return nil
	}
	s.cluster.UserBuild = true
	if err := s.cluster.Save(); err != nil {
		return err
	}
	return s.log.Step("Putting kubelet "+s.kubeletVersion+" on the workers", func() error { return s.cluster.ReplaceKubelet(ctx, s.Kubelet) })
}

func (s *session) installCandidate(ctx context.Context) error {
	if !s.needsCandidate() || s.cluster.UserBuild {
		return nil
	}
	if err := kubebuild.CheckSkew(kubebuild.Version, s.cluster.Version); err != nil {
		s.log.Printf("The candidate kubelet cannot join a control plane of %s, so its specs do not apply", s.cluster.Version)
		return nil
	}
	built, err := candidate.Kubelet(ctx, s.store, s.log)
	if err != nil {
		return err
	}
	// The path holds the name of the build, so that a kept cluster never runs an older one.
	s.candidate = "/var/lib/podproof-" + filepath.Base(filepath.Dir(built))
	return s.cluster.Install(ctx, built, s.candidate)
}

// saveLogs does not keep a user waiting who has just interrupted the run.
func (s *session) saveLogs(ctx context.Context) {
	if s.cluster == nil || ctx.Err() != nil {
		return
	}
	if err := s.cluster.SaveLogs(ctx, s.dir.Path(report.LogsDir, "cluster")); err != nil {
		s.log.Printf("The nodes' logs could not be saved: %v", err)
	}
}

// tearDown reports its failures and goes on: they do not change the verdict.
func (s *session) tearDown(ctx context.Context) error {
	var errs error
	switch {
	case s.cluster == nil:
	case s.Keep || s.Reuse:
		if s.cutShort {
			errs = s.log.Step("Putting the workers back", func() error { return s.cluster.Undo(ctx, s.prefix) })
		}
		self := os.Args[0]
		s.log.Printf("Kept cluster %s. `%s kubectl get pods -A` reaches it, and `%s clean` removes it.", s.cluster.Name, self, self)
		s.log.Printf("To use it as an existing cluster: %s", command.Line(s.engine.InNetwork(self, "run", "--kubeconfig", s.cluster.Kubeconfig())...))
	default:
		errs = s.log.Step("Deleting cluster "+s.cluster.Name, func() error { return s.cluster.Delete(ctx) })
	}
	if s.release != nil {
		s.release()
	}
	if s.engine != nil {
		errs = errors.Join(errs, s.engine.Close(ctx))
	}
	if errs != nil {
		s.log.Printf("Not everything was removed; run `podproof clean`: %v", errs)
	}
	return nil
}

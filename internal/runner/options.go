// Package runner is what the commands of podproof do: it checks the input, sets
// up a cluster, has Ginkgo run the specs, and judges the histories they leave.
package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	_ "k8s.io/kubernetes/pkg/features" // Registers the pinned release's gates.

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/artifacts"
	"github.com/podproof/podproof/internal/cluster"
	"github.com/podproof/podproof/internal/command"
	"github.com/podproof/podproof/internal/existing"
	"github.com/podproof/podproof/internal/kubebuild"
	"github.com/podproof/podproof/internal/startorder"
	"github.com/podproof/podproof/internal/testbed"
)

// Options are the flags of `podproof run`.
type Options struct {
	Selection

	Kubernetes   string
	Kubelet      string
	NodeImage    string
	KindConfig   string
	FeatureGates string

	Existing existing.Options
	DryRun   bool

	Baseline    string
	Shard       string
	RerunFailed bool
	Product     string

	Strict    bool
	Keep      bool
	Reuse     bool
	Procs     int
	Timeout   time.Duration
	Artifacts string

	// Progress, if set, hears of each spec that ends.
	Progress func(done, total int)
}

// UsageError is a mistake in what the user asked for. It is found before
// a cluster is made.
type UsageError struct{ error }

// Usage marks err, if there is one, as the user's to mend.
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return UsageError{err}
}

// job is a run whose options have been checked.
type job struct {
	Options
	// specs are those that the report covers, and toRun those of them that this run runs.
	specs, toRun []testbed.Listing
	profile      guarantee.Profile
	config       *cluster.Config
	gates        map[string]bool
	source       kubebuild.Source
	// kubeletVersion is that of --kubelet.
	kubeletVersion string
	dir            artifacts.Dir
	baseline       *report.Report
	shard          *report.Shard
	// repeated is set once --rerun-failed has replaced some of the earlier run's histories.
	repeated bool
	// uncovered are the guarantees that the named profile requires, and the selection leaves out.
	uncovered []string
}

func newJob(ctx context.Context, o Options) (*job, error) {
	j := &job{Options: o}
	checks := []func() error{j.checkFlags, j.Existing.Check, j.selectSpecs, j.takeShard, j.findFailed, j.loadBaseline}
	if !j.Existing.Given() {
		checks = append(checks, j.loadConfig, func() error { return j.resolveBuild(ctx) }, j.parseGates)
	}
	if !j.DryRun {
		checks = append(checks, j.makeArtifacts)
	}
	for _, check := range checks {
		if err := check(); err != nil {
			return nil, Usage(err)
		}
	}
	return j, nil
}

// certifies reports whether the run tries each node in turn, and writes a bundle.
func (j *job) certifies() bool {
	return j.Profile == string(guarantee.Node)
}

func (j *job) checkFlags() error {
	switch {
	case j.Procs < 0:
		return fmt.Errorf("--procs: %d is negative", j.Procs)
	case j.Timeout <= 0:
		return fmt.Errorf("--timeout: %s is not a positive duration", j.Timeout)
	case j.Reuse && j.Kubernetes+j.NodeImage+j.KindConfig+j.FeatureGates != "":
		return errors.New("--reuse takes the kept cluster as it is, so no flag that shapes a cluster can go with it")
	case j.Existing.Given() && (j.Keep || j.Reuse || j.Kubernetes+j.Kubelet+j.NodeImage+j.KindConfig+j.FeatureGates != ""):
		return errors.New("an existing cluster is tested as it is, so no flag that makes, changes or keeps a cluster can go with it")
	case j.certifies() && (j.Shard != "" || j.RerunFailed || j.Baseline != ""):
		return errors.New("--profile node certifies one whole run, so --shard, --rerun-failed and --baseline cannot go with it")
	case j.Product != "" && !j.certifies():
		return errors.New("--product names what --profile node certifies, and needs that flag")
	case j.Shard != "" && j.RerunFailed:
		return errors.New("--rerun-failed keeps the earlier run's shard, so --shard cannot go with it")
	}
	if _, err := name.ParseReference(j.NodeImage); j.NodeImage != "" && err != nil {
		return fmt.Errorf("--node-image: %w", err)
	}
	return nil
}

func (j *job) selectSpecs() (err error) {
	j.specs, j.profile, err = j.apply(testbed.Listings())
	j.toRun = j.specs
	j.findUncovered()
	return err
}

func (j *job) findUncovered() {
	for _, e := range guarantee.All() {
		selected := slices.ContainsFunc(j.specs, func(l testbed.Listing) bool { return l.Guarantee.ID == e.ID })
		if j.Profile != "" && j.profile.Requires(e) && !selected {
			j.uncovered = append(j.uncovered, e.ID)
		}
	}
}

func (j *job) loadConfig() (err error) {
	if j.config, err = cluster.LoadConfig(j.KindConfig); err != nil {
		return err
	}
	if j.certifies() && j.KindConfig == "" {
		// Each worker runs every spec, and they are all alike.
		j.config.KeepWorkers(2)
	}
	if j.NodeImage == "" {
		j.NodeImage = j.config.Image()
	}
	for _, l := range j.toRun {
		if l.Workers > j.config.Workers() {
			return fmt.Errorf("kind config %s has %d worker, and %q needs %d; add one, or leave the spec out with --skip",
				j.KindConfig, j.config.Workers(), l.Text(), l.Workers)
		}
	}
	return nil
}

func (j *job) resolveBuild(ctx context.Context) (err error) {
	if j.Kubernetes != "" && j.NodeImage != "" {
		return fmt.Errorf("--kubernetes builds a node image, so it cannot go with the image %s", j.NodeImage)
	}
	if j.source, err = kubebuild.Resolve(ctx, j.Kubernetes); err != nil {
		return fmt.Errorf("--kubernetes: %w", err)
	}
	if j.Kubelet == "" {
		return nil
	}
	j.kubeletVersion, err = kubebuild.KubeletVersion(ctx, j.Kubelet)
	// The version of an image or a kept cluster is checked once it is known.
	if err == nil && j.NodeImage == "" && !j.Reuse {
		err = kubebuild.CheckSkew(j.kubeletVersion, j.source.Version)
	}
	if err != nil {
		return fmt.Errorf("--kubelet: %w", err)
	}
	return nil
}

// userBuild reports whether the user supplied what is under test. Every spec
// then runs on that, and none on the candidate kubelet.
func (j *job) userBuild() bool {
	return j.Kubernetes != "" || j.Kubelet != ""
}

// parseGates merges --feature-gates over the kind file's.
func (j *job) parseGates() error {
	j.gates = map[string]bool{}
	maps.Copy(j.gates, j.config.FeatureGates())
	for pair := range strings.SplitSeq(j.FeatureGates, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		gate, value, _ := strings.Cut(pair, "=")
		on, err := strconv.ParseBool(strings.TrimSpace(value))
		if err != nil {
			return fmt.Errorf("--feature-gates: %q is not Name=true or Name=false", pair)
		}
		j.gates[strings.TrimSpace(gate)] = on
	}
	return j.checkGates()
}

func (j *job) checkGates() error {
	for _, gate := range []string{startorder.Gate, startorder.StrictGate} {
		if _, set := j.gates[gate]; set {
			return fmt.Errorf("feature gate %s: the specs that need it turn it on themselves, for one kubelet", gate)
		}
	}
	if j.NodeImage != "" || j.source.Version != kubebuild.Version {
		return nil // Only the pinned release's gates are compiled in.
	}
	if err := utilfeature.DefaultMutableFeatureGate.DeepCopy().SetFromMap(j.gates); err != nil {
		return fmt.Errorf("feature gates of Kubernetes %s: %w", kubebuild.Version, err)
	}
	return nil
}

func (j *job) makeArtifacts() (err error) {
	if j.dir, err = artifacts.Make(j.Artifacts); err != nil {
		return fmt.Errorf("--artifacts: %w", err)
	}
	return nil
}

func (j *job) needsCandidate() bool {
	return slices.ContainsFunc(j.toRun, func(l testbed.Listing) bool { return l.Spec.Candidate })
}

// command is the command line that sets the same cluster up again.
func (j *job) command() string {
	line := []string{os.Args[0], "run"}
	e := j.Existing
	for _, flag := range [][2]string{
		{"kubernetes", j.Kubernetes}, {"kubelet", j.Kubelet}, {"node-image", j.NodeImage}, {"kind-config", j.KindConfig}, {"feature-gates", j.FeatureGates},
		{"kubeconfig", e.Kubeconfig}, {"context", e.Context}, {"disrupt-nodes", e.DisruptNodes}, {"allow", e.Allow.String()}, {"image-mirror", e.ImageMirror},
	} {
		if flag[1] != "" {
			line = append(line, "--"+flag[0], flag[1])
		}
	}
	for _, flag := range []struct {
		name string
		set  bool
	}{{"--in-cluster", e.InCluster}, {"--reuse", j.Reuse}, {"--strict", j.Strict}} {
		if flag.set {
			line = append(line, flag.name)
		}
	}
	return command.Line(line...)
}

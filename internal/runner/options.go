// Package runner is what the commands of podproof do: it checks the input, sets
// up a cluster, has Ginkgo run the specs, and judges the histories they leave.
package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	_ "k8s.io/kubernetes/pkg/features" // Registers the pinned release's gates.

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/internal/cluster"
	"github.com/podproof/podproof/internal/kubebuild"
	"github.com/podproof/podproof/internal/startorder"
)

// Options are the flags of `podproof run`.
type Options struct {
	Selection

	Kubernetes   string
	Kubelet      string
	NodeImage    string
	KindConfig   string
	FeatureGates string

	Strict    bool
	Keep      bool
	Reuse     bool
	Procs     int
	Timeout   time.Duration
	Artifacts string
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
	specs   []framework.Listing
	profile guarantee.Profile
	config  *cluster.Config
	gates   map[string]bool
	source  kubebuild.Source
	// kubeletVersion is that of --kubelet.
	kubeletVersion string
	// artifacts is Options.Artifacts as an absolute path.
	artifacts string
}

func newJob(ctx context.Context, o Options) (*job, error) {
	j := &job{Options: o}
	resolveBuild := func() error { return j.resolveBuild(ctx) }
	for _, check := range []func() error{j.checkFlags, j.selectSpecs, j.loadConfig, resolveBuild, j.parseGates, j.checkArtifacts} {
		if err := check(); err != nil {
			return nil, Usage(err)
		}
	}
	return j, nil
}

func (j *job) checkFlags() error {
	switch {
	case j.Procs < 0:
		return fmt.Errorf("--procs: %d is negative", j.Procs)
	case j.Timeout <= 0:
		return fmt.Errorf("--timeout: %s is not a positive duration", j.Timeout)
	case j.Reuse && j.Kubernetes+j.NodeImage+j.KindConfig+j.FeatureGates != "":
		return errors.New("--reuse takes the kept cluster as it is, so no flag that shapes a cluster can go with it")
	}
	if _, err := name.ParseReference(j.NodeImage); j.NodeImage != "" && err != nil {
		return fmt.Errorf("--node-image: %w", err)
	}
	return nil
}

func (j *job) selectSpecs() (err error) {
	j.specs, j.profile, err = j.apply(framework.Listings())
	return err
}

func (j *job) loadConfig() (err error) {
	if j.config, err = cluster.LoadConfig(j.KindConfig); err != nil {
		return err
	}
	if j.NodeImage == "" {
		j.NodeImage = j.config.Image()
	}
	for _, l := range j.specs {
		if l.Workers > j.config.Workers() {
			return fmt.Errorf("kind config %s has %d worker, and %q needs %d; add one, or leave the spec out with --skip",
				j.KindConfig, j.config.Workers(), text(l), l.Workers)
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

func (j *job) checkArtifacts() (err error) {
	if j.artifacts, err = filepath.Abs(j.Artifacts); err == nil {
		err = os.MkdirAll(j.artifacts, 0o755)
	}
	var probe *os.File
	if err == nil {
		probe, err = os.CreateTemp(j.artifacts, ".probe")
	}
	if err != nil {
		return fmt.Errorf("--artifacts: cannot write to %s: %w", j.Artifacts, err)
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func (j *job) needsCandidate() bool {
	return slices.ContainsFunc(j.specs, func(l framework.Listing) bool { return l.Spec.Candidate })
}

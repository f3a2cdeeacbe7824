package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	utilfeature "k8s.io/apiserver/pkg/util/feature"
	_ "k8s.io/kubernetes/pkg/features" // Registers the pinned release's gates.

	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/harness/startorder"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/provision/cluster"
)

func (j *job) loadConfig() (err error) {
	if j.config, err = cluster.LoadConfig(j.KindConfig); err != nil {
		return err
	}
	if j.certifies() {
		j.workers = 2 // Each worker runs every spec, and they are all alike.
	}
	if j.workers > 0 && j.KindConfig == "" {
		j.config.KeepWorkers(j.workers)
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

// resolveGrace is how long resolving may go on after a signal. It is quick as a rule, and a run that gets past it writes a report.
const resolveGrace = 3 * time.Second

var errCutShortEarly = errors.New("the run was cut short before it began")

func (j *job) resolveBuild(signalled context.Context) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(signalled))
	defer cancel()
	defer context.AfterFunc(signalled, func() { time.AfterFunc(resolveGrace, cancel) })()
	err := j.resolveFlags(ctx)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w: %w", errCutShortEarly, context.Cause(signalled))
	}
	return err
}

func (j *job) resolveFlags(ctx context.Context) (err error) {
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

func (j *job) needsCandidate() bool {
	return slices.ContainsFunc(j.toRun, func(l testbed.Listing) bool { return l.Spec.Candidate })
}

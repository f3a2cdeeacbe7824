// Package runner is what the commands of podproof do: it checks the input, sets
// up a cluster, has Ginkgo run the specs, and judges the histories they leave.
package runner

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/harness/existing"
)

// Options are the flags of `podproof run`.
type Options struct {
	Selection

	Kubernetes   string
	Kubelet      string
	NodeImage    string
	KindConfig   string
	FeatureGates string
	// LoadImages are archives for the workers.
	LoadImages []string

	Existing existing.Options
	DryRun   bool

	Baseline    string
	Shard       string
	RerunFailed bool
	Product     string

	Shuffle   bool
	Strict    bool
	Keep      bool
	Reuse     bool
	Procs     int
	Timeout   time.Duration
	Artifacts string

	// Progress, if set, hears of each spec that ends, and of how many there are.
	Progress func(spec string, result guarantee.Result, total int)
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

func (j *job) checkFlags() error {
	switch {
	case j.Procs < 0:
		return fmt.Errorf("--procs: %d is negative", j.Procs)
	case j.Timeout <= 0:
		return fmt.Errorf("--timeout: %s is not a positive duration", j.Timeout)
	case j.Reuse && j.Kubernetes+j.NodeImage+j.KindConfig+j.FeatureGates != "":
		return errors.New("--reuse takes the kept cluster as it is, so no flag that shapes a cluster can go with it")
	case j.Existing.Given() && (j.Keep || j.Reuse || j.Kubernetes+j.Kubelet+j.NodeImage+j.KindConfig+j.FeatureGates != ""):
		return errors.New("an existing cluster is tested as it is, so --kubernetes, --kubelet, --node-image, --kind-config, --feature-gates, --keep and --reuse cannot go with it")
	case j.Existing.Given() && len(j.LoadImages) > 0:
		return errors.New("--load-image is for a cluster of podproof's own; an existing one pulls its images")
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

// command is the command line that sets the same cluster up again.
func (j *job) command() string {
	line := []string{os.Args[0], "run"}
	if j.words != nil {
		line = append(line[:1], j.words...)
	}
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

// Package run runs specs on a cluster and reports on them, and judges and merges the results of earlier runs.
package run

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/provision"
)

// Options are the flags of `podproof run`.
type Options struct {
	Selection
	provision.Options
	DryRun bool

	Baseline    string
	Shard       string
	RerunFailed bool
	Product     string

	OnlyRelevant, RequireCoverage bool

	FailFast  bool
	Shuffle   bool
	Strict    bool
	Procs     int
	Timeout   time.Duration
	Artifacts string

	// Progress, if set, hears of each spec that ends, and of how many there are.
	Progress func(spec string, result guarantee.Result, total int)
}

// Check finds the mistakes that need no file to find.
func (o Options) Check() error {
	switch {
	case o.Procs < 0:
		return fmt.Errorf("--procs: %d is negative", o.Procs)
	case strings.Contains(strings.Join(o.FlipGates, ""), "="):
		return errors.New("--flip-gate takes only the name of a gate, since it turns that both ways")
	case o.Timeout <= 0:
		return fmt.Errorf("--timeout: %s is not a positive duration", o.Timeout)
	case o.certifies() && (o.Shard != "" || o.RerunFailed || o.Baseline != ""):
		return errors.New("--profile node certifies one whole run, so --shard, --rerun-failed and --baseline cannot go with it")
	case o.Product != "" && !o.certifies():
		return errors.New("--product names what --profile node certifies, and needs that flag")
	case o.FailFast && o.Baseline != "":
		return errors.New("--baseline compares whole runs, so --fail-fast cannot go with it")
	case (o.OnlyRelevant || o.RequireCoverage) && o.ChangedSince == "":
		return errors.New("--only-relevant and --require-coverage need --changed-since")
	case o.ChangedSince != "" && (o.RerunFailed || o.certifies()), o.OnlyRelevant && o.Shard != "":
		return errors.New("--changed-since cannot go with --rerun-failed or --profile node, nor --only-relevant with --shard")
	case o.Shard != "" && o.RerunFailed:
		return errors.New("--rerun-failed keeps the earlier run's shard, so --shard cannot go with it")
	}
	return o.Options.Check()
}

// certifies reports whether the run tries each node in turn, and writes a bundle.
func (o Options) certifies() bool {
	return guarantee.Profile(o.Profile).Base() == guarantee.Node
}

// CommandLine is a command of podproof's, with the flags that set the same cluster up again.
func (o Options) CommandLine(words ...string) string {
	e := o.Existing
	line := slices.Concat(os.Args[:1], words, Flag("load-image", o.LoadImages...),
		Flag("kubernetes", o.Kubernetes), Flag("changed-since", o.ChangedSince), Flag("kubelet", o.Kubelet), Flag("node-image", o.NodeImage), Flag("kind-config", o.KindConfig), Flag("feature-gates", o.FeatureGates),
		Flag("runtime", string(o.Runtime)), Flag("claim", o.Claim...), Flag("upgrade-from", o.UpgradeFrom), Flag("flip-gate", o.FlipGates...),
		Flag("kubeconfig", e.Kubeconfig), Flag("context", e.Context), Flag("disrupt-nodes", e.DisruptNodes), Flag("allow", e.Allow.String()), Flag("image-mirror", e.ImageMirror))
	switches := map[string]bool{"--add-ons": o.AddOns, "--in-cluster": e.InCluster, "--reuse": o.Reuse, "--stock-kubelet": o.StockKubelet, "--strict": o.Strict, "--vm": o.VM}
	maps.DeleteFunc(switches, func(_ string, set bool) bool { return !set })
	text := command.Line(append(line, slices.Sorted(maps.Keys(switches))...)...)
	if e.RebootCommand != "" {
		text += " --reboot-command " + rebootVariable
	}
	return text
}

// rebootVariable stands for --reboot-command, which may hold a password.
const rebootVariable = `"$REBOOT_COMMAND"`

// Flag returns the words that pass each of a flag's values, other than empty ones.
func Flag(name string, values ...string) (words []string) {
	for _, value := range values {
		if value != "" {
			words = append(words, "--"+name, value)
		}
	}
	return words
}

package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/dustin/go-humanize/english"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	_ "k8s.io/kubernetes/pkg/features" // Registers the pinned release's gates.

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/base/mask"
	"github.com/podproof/podproof/internal/base/skew"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/build/coverage"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/build/nodeimage"
	"github.com/podproof/podproof/internal/harness/existing"
	"github.com/podproof/podproof/internal/harness/startorder"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/provision/cluster"
	"github.com/podproof/podproof/internal/provision/engine"
	"github.com/podproof/podproof/internal/provision/host"
)

// Options are the flags that choose a cluster, or shape one.
type Options struct {
	Kubernetes, Kubelet, NodeImage, KindConfig, FeatureGates string
	Runtime                                                  nodeimage.Runtime
	// VM makes the workers virtual machines.
	VM bool
	// Claim names the optional features that the nodes must have.
	Claim []string
	// UpgradeFrom names the kubelet of the fault kubelet-swap, and FlipGates the gates of gate-flip.
	UpgradeFrom string
	FlipGates   []string
	// LoadImages are archives for the workers.
	LoadImages []string
	// UserImages go to the workers too.
	UserImages []engine.UserImage
	// AddOns is the user's wish for Services, DNS and volumes, and NeedsAddOns the job's own.
	AddOns, NeedsAddOns bool
	// Secrets are kept out of all that the run writes.
	Secrets     mask.Values
	Keep, Reuse bool
	// ChangedSince is a ref of the checkout that Kubernetes names. The workers then get a kubelet with coverage of what has changed.
	ChangedSince string
	// StockKubelet undoes an earlier run's Kubelet on a kept cluster.
	StockKubelet bool
	Existing     existing.Options
}

// Check finds the flags that cannot go together.
func (o Options) Check() error {
	// With --changed-since, a kept cluster takes only the checkout's kubelet.
	shaped := o.Kubernetes != "" && o.ChangedSince == "" || o.NodeImage+o.KindConfig+o.FeatureGates+string(o.Runtime) != "" || o.VM
	switch {
	case o.ChangedSince != "" && (o.Kubernetes == "" || o.Kubelet != "" || o.StockKubelet || o.Existing.Given()):
		return errors.New("--changed-since needs --kubernetes CHECKOUT, and cannot go with --kubelet, --stock-kubelet or an existing cluster")
	case o.Reuse && shaped:
		return errors.New("--reuse takes the kept cluster as it is, so no flag that shapes a cluster can go with it")
	case o.StockKubelet && (!o.Reuse || o.Kubelet != ""):
		return errors.New("--stock-kubelet needs --reuse, and cannot go with --kubelet")
	case o.Existing.Given() && (o.Keep || o.Reuse || shaped || o.Kubelet != ""):
		return errors.New("an existing cluster is tested as it is, so --kubernetes, --kubelet, --node-image, --kind-config, --feature-gates, --runtime, --vm, --keep and --reuse cannot go with it")
	case o.Existing.Given() && o.AddOns:
		return errors.New("--add-ons is for a cluster of podproof's own")
	case o.Existing.Given() && len(o.LoadImages) > 0:
		return errors.New("--load-image is for a cluster of podproof's own; an existing one pulls its images")
	case o.Existing.Given() && o.UpgradeFrom != "" && !strings.HasPrefix(o.UpgradeFrom, "/"):
		return errors.New("--upgrade-from: on an existing cluster it is the absolute path of a kubelet on the nodes")
	case o.VM && o.KindConfig != "":
		return errors.New("kind does not make the virtual machines of --vm, so --kind-config cannot go with it")
	case o.VM && runtime.GOARCH != "amd64":
		return errors.New("--vm needs an amd64 host")
	}
	if err := o.Runtime.Check(); err != nil {
		return fmt.Errorf("--runtime: %w", err)
	}
	for _, feature := range o.claimed() {
		if !slices.Contains(history.Features(), feature) {
			return fmt.Errorf("--claim: %q is none of %s", feature, history.ListFeatures(history.Features()))
		}
	}
	if _, err := reference.ParseAnyReference(o.NodeImage); o.NodeImage != "" && err != nil {
		return fmt.Errorf("--node-image: %w", err)
	}
	return o.Existing.Check()
}

func (o Options) claimed() (features []history.Feature) {
	for _, name := range o.Claim {
		features = append(features, history.Feature(strings.TrimSpace(name)))
	}
	return features
}

// Request is Options whose files have been read, and the specs that the cluster is for.
type Request struct {
	Options
	Source kubebuild.Source
	// Change is that of ChangedSince.
	Change coverage.Change

	specs  []testbed.Listing
	config *cluster.Config
	gates  map[string]bool
	// inotifyAdvice is set if the kernel has too few instances for all the workers that could be used.
	inotifyAdvice string
	// kubeletVersion is that of --kubelet.
	kubeletVersion string
	// second is the kubelet of --upgrade-from.
	second secondKubelet
}

// Resolve reads what the options name. The default cluster gets no more workers than are asked for.
func (o Options) Resolve(ctx context.Context, specs []testbed.Listing, workers int) (*Request, error) {
	r := &Request{Options: o, specs: specs}
	if o.Existing.Given() {
		return r, nil
	}
	if err := r.loadConfig(workers); err != nil {
		return nil, usage.Wrap(err)
	}
	if err := r.resolveWithGrace(ctx); err != nil {
		return nil, err
	}
	return r, usage.Wrap(r.parseGates())
}

// Narrow has the cluster be for fewer specs than it was resolved for.
func (r *Request) Narrow(specs []testbed.Listing) { r.specs = specs }

func (r *Request) loadConfig(workers int) (err error) {
	if r.config, err = cluster.LoadConfig(r.KindConfig); err != nil {
		return err
	}
	r.fitWorkers(workers, host.ReadInotify())
	r.NodeImage = cmp.Or(r.NodeImage, r.config.Image())
	return r.checkWorkers("kind config "+r.KindConfig, r.config.Workers(), "add one")
}

// fitWorkers shrinks the default cluster to what is wanted and what the host has room for, but not below what one spec needs.
func (r *Request) fitWorkers(wanted int, limit host.Inotify) {
	needed := 1
	if r.Keep && !r.VM {
		needed = workersOfAnySpec
	}
	for _, l := range r.specs {
		needed = max(needed, l.Workers)
	}
	if r.VM { // Each takes two cores, and has a kernel of its own.
		wanted, limit = min(wanted, runtime.NumCPU()/2), host.Inotify{}
	}
	if r.KindConfig == "" {
		r.config.KeepWorkers(max(wanted, needed))
	}
	r.inotifyAdvice = limit.Advice(r.config.Workers())
	if r.KindConfig == "" {
		r.config.KeepWorkers(max(limit.Workers(), needed))
	}
}

// workersOfAnySpec lets a kept cluster run whatever a later --reuse selects.
const workersOfAnySpec = 2

func (r *Request) checkWorkers(what string, workers int, remedy string) error {
	for _, l := range r.specs {
		if l.Workers > workers {
			return fmt.Errorf("%s has %s, and %q needs %d; %s, or leave the spec out with --skip", what, english.Plural(workers, "worker", ""), l.Text(), l.Workers, remedy)
		}
	}
	return nil
}

// resolveGrace is how long resolving may go on after a signal. It is quick as a rule, and a run that gets past it writes a report.
const resolveGrace = 3 * time.Second

func (r *Request) resolveWithGrace(signalled context.Context) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(signalled))
	defer cancel()
	defer context.AfterFunc(signalled, func() { time.AfterFunc(resolveGrace, cancel) })()
	err := r.resolveBuild(ctx)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("the run was cut short before it began: %w", context.Cause(signalled))
	}
	return usage.Wrap(err)
}

func (r *Request) resolveBuild(ctx context.Context) (err error) {
	if r.NodeImage != "" && (r.VM || r.Runtime != "") {
		return fmt.Errorf("--vm and --runtime need podproof's own node image, so they cannot go with the image %s", r.NodeImage)
	}
	if _, err := kubebuild.Origin(); err != nil {
		return err
	}
	if r.Source, err = kubebuild.Resolve(ctx, r.Kubernetes); err != nil {
		return fmt.Errorf("--kubernetes: %w", err)
	}
	if err := r.resolveChange(ctx); err != nil {
		return err
	}
	if r.second, err = resolveSecondKubelet(ctx, r.UpgradeFrom); err == nil && r.UpgradeFrom != "" && !r.takesImageAsItIs() && !r.Reuse {
		err = skew.Check(r.second.version, r.Source.Version)
	}
	if err != nil {
		return fmt.Errorf("--upgrade-from: %w", err)
	}
	if r.Kubelet == "" {
		return nil
	}
	r.kubeletVersion, err = kubebuild.KubeletVersion(ctx, r.Kubelet)
	// The version of an image or a kept cluster is checked once it is known.
	if err == nil && !r.takesImageAsItIs() && !r.Reuse {
		err = skew.Check(r.kubeletVersion, r.Source.Version)
	}
	if err != nil {
		return fmt.Errorf("--kubelet: %w", err)
	}
	return nil
}

// takesImageAsItIs reports whether the user's image decides the release.
func (r *Request) takesImageAsItIs() bool {
	return r.NodeImage != "" && r.Kubernetes == ""
}

// parseGates merges --feature-gates over the kind file's.
func (r *Request) parseGates() error {
	r.gates = map[string]bool{}
	maps.Copy(r.gates, r.config.FeatureGates)
	for pair := range strings.SplitSeq(r.FeatureGates, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		gate, value, _ := strings.Cut(pair, "=")
		on, err := strconv.ParseBool(strings.TrimSpace(value))
		if err != nil {
			return fmt.Errorf("--feature-gates: %q is not Name=true or Name=false", pair)
		}
		r.gates[strings.TrimSpace(gate)] = on
	}
	for _, gate := range []string{startorder.Gate, startorder.StrictGate} {
		if _, set := r.gates[gate]; set {
			return fmt.Errorf("feature gate %s: the specs that need it turn it on themselves, for one kubelet", gate)
		}
	}
	if r.takesImageAsItIs() || r.Source.Version != kubebuild.Version {
		return nil // Only the pinned release's gates are compiled in.
	}
	if err := utilfeature.DefaultMutableFeatureGate.DeepCopy().SetFromMap(r.gates); err != nil {
		return fmt.Errorf("feature gates of Kubernetes %s: %w", kubebuild.Version, err)
	}
	return nil
}

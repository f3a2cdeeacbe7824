package cli

import (
	"cmp"
	"errors"
	"flag"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/existing"
	"github.com/podproof/podproof/internal/run"
)

func (c *cli) run() *cobra.Command {
	var o run.Options
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the suites on a new kind cluster, or on an existing one, and report",
		Long: `Run the suites on a new kind cluster, or on an existing one, and report.
A flag may also begin with ginkgo and a dot, as it does for e2e.test.
Kubernetes is downloaded from $PODPROOF_RELEASE_MIRROR or its publisher, and compiled if that fails or is "off".

Exit codes:
  0  something was exercised, and nothing was violated or inconclusive
  1  a guarantee was violated; with --baseline, something got worse
  2  bad flags or files, a selection that matches nothing, or nodes that are refused
  3  no verdict: set-up failed, the run was cut short, or a guarantee was inconclusive`,
		Args: cobra.NoArgs, PreRunE: complete(&o),
		RunE: c.action(func(cmd *cobra.Command, _ []string) (int, error) {
			return run.Run(cmd.Context(), o, cmd.OutOrStdout())
		}),
	}
	addRunFlags(cmd, &o)
	return cmd
}

// complete fills in the options' defaults, and refuses an empty value: an unset
// variable in a script must not turn one kind of run into another.
func complete(o *run.Options) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		for _, name := range []string{"kubeconfig", "context", "kubernetes", "kubelet", "node-image", "runtime", "profile", "disrupt-nodes", "reboot-command", "baseline", "shard", "upgrade-from", "changed-since"} {
			if f := cmd.Flag(name); f != nil && f.Changed && f.Value.String() == "" {
				return errors.New("--" + name + " is empty")
			}
		}
		o.Artifacts = cmp.Or(o.Artifacts, artifacts.Default())
		return nil
	}
}

func addRunFlags(cmd *cobra.Command, o *run.Options) {
	f := cmd.Flags()
	f.SortFlags = false
	f.SetNormalizeFunc(synonyms)
	f.StringArrayVar(&o.Focus, "focus", nil, "run only specs whose guarantee ID and name match `RE` (repeatable)")
	f.StringArrayVar(&o.Skip, "skip", nil, "leave out specs that match `RE` (repeatable)")
	f.StringVar(&o.LabelFilter, "label-filter", "", "Ginkgo label `QUERY` over the area, Disruptive, Slow and Candidate")
	f.StringVar(&o.Profile, "profile", "", "run and require the profile `NAME`: default, gate, node, scale or slow; gate@1 names a version")
	f.StringVar(&o.Shard, "shard", "", "run only part `I/N` of the selection")
	f.BoolVar(&o.RerunFailed, "rerun-failed", false, "repeat what failed in the run that is in the artifacts folder")
	addClusterFlags(cmd, o)
	f.StringVar(&o.Baseline, "baseline", "", "fail only on what is worse than in the report.json `FILE`")
	f.StringVar(&o.ChangedSince, "changed-since", "", "say which lines ran of those that the checkout has changed since the git `REF`, and run the relevant specs first")
	f.BoolVar(&o.OnlyRelevant, "only-relevant", false, "with --changed-since, run only the specs that are relevant to the changed files")
	f.BoolVar(&o.RequireCoverage, "require-coverage", false, "with --changed-since, have no verdict if the change to a function never ran")
	f.StringSliceVar(&o.Claim, "claim", nil, "have no verdict if a node lacks one of the optional `FEATURES`: "+history.ListFeatures(history.Features()))
	f.StringVar(&o.Product, "product", "", "`NAME` and version of what --profile node certifies")
	f.IntVar(&o.Procs, "procs", 0, "run `N` specs at once (default enough to keep the workers busy)")
	f.BoolVar(&o.FailFast, "fail-fast", false, "stop at the first violation, and report on what has run")
	f.BoolVar(&o.Shuffle, "shuffle", false, "run the specs in random order, and not the longest first")

	var ids, profiles []string
	for _, e := range guarantee.All() {
		ids = append(ids, e.ID)
	}
	for _, p := range guarantee.Profiles() {
		profiles = append(profiles, string(p))
	}
	for name, words := range map[string][]string{"focus": ids, "skip": ids, "profile": profiles} {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
	}
}

// addClusterFlags adds the flags that run, try and explore share.
func addClusterFlags(cmd *cobra.Command, o *run.Options) {
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&o.Kubernetes, "kubernetes", "", "test `X`: a version, a folder of release binaries, or a Kubernetes checkout")
	f.StringVar(&o.Kubelet, "kubelet", "", "put the kubelet `FILE` on the workers")
	f.StringVar(&o.NodeImage, "node-image", "", "use the node image `REF` instead of building one; with --kubernetes, put that into it")
	f.StringVar((*string)(&o.Runtime), "runtime", "", "give the nodes the runtime `NAME`: containerd-2 with runc (the default), or containerd-1.7 with crun")
	f.BoolVar(&o.VM, "vm", false, "make each worker a virtual machine, whose power cuts and shutdowns are real")
	f.StringVar(&o.KindConfig, "kind-config", "", "kind `FILE` that describes the cluster (default as many workers as the specs can use, up to twelve)")
	f.StringVar(&o.FeatureGates, "feature-gates", "", "gates for every component, as `K=V,...`")
	f.StringVar(&o.UpgradeFrom, "upgrade-from", "", "swap the kubelet with `X`: a file or as for --kubernetes; on an existing cluster, a path on the nodes")
	f.StringSliceVar(&o.FlipGates, "flip-gate", nil, "flip the kubelet's feature gate `NAME`, in place of the usual ones (repeatable)")
	f.BoolVar(&o.AddOns, "add-ons", false, "give the cluster Services, DNS and a default storage class, as try does when its manifests need them")
	f.BoolVar(&o.Keep, "keep", false, "keep the cluster afterwards")
	f.BoolVar(&o.Reuse, "reuse", false, "run on the newest kept cluster, and keep it")
	f.BoolVar(&o.StockKubelet, "stock-kubelet", false, "with --reuse, put back the kubelet that an earlier --kubelet replaced")
	forExisting := flag.NewFlagSet("", flag.ContinueOnError)
	o.Existing.AddFlags(forExisting)
	f.AddGoFlagSet(forExisting)
	f.BoolVar(&o.DryRun, "dry-run", false, "print what would be touched, and touch nothing")
	f.BoolVar(&o.Strict, "strict", false, "fail on known upstream bugs too")
	f.DurationVar(&o.Timeout, "timeout", time.Hour, "give up after this long, builds included")
	f.StringVar(&o.Artifacts, "artifacts", "", "write reports and histories to `DIR` (default $ARTIFACTS, then _artifacts)")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("allow", cobra.FixedCompletions(existing.Consents(), cobra.ShellCompDirectiveNoFileComp)))
}

// otherNames are those that e2e.test and kubetest2's ginkgo tester have for the same flags.
var otherNames = map[string]string{"focus-regex": "focus", "skip-regex": "skip", "parallel": "procs", "report-dir": "artifacts"}

func synonyms(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	return pflag.NormalizedName(cmp.Or(otherNames[name], strings.TrimPrefix(name, "ginkgo.")))
}

package main

import (
	"cmp"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/runner"
)

func (c *cli) run() *cobra.Command {
	var o runner.Options
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Create a cluster, run the suites, report, and delete the cluster",
		Long: `Create a cluster, run the suites, report, and delete the cluster.

Exit codes:
  0  something was exercised, and nothing was violated or inconclusive
  1  a guarantee was violated
  2  bad flags or files, or a selection that matches nothing
  3  no verdict: set-up failed, the run was cut short, or a guarantee was inconclusive`,
		Args: cobra.NoArgs,
		RunE: c.action(func(cmd *cobra.Command, _ []string) (int, error) {
			o.Artifacts = cmp.Or(o.Artifacts, os.Getenv("ARTIFACTS"), "_artifacts")
			return runner.Run(cmd.Context(), o, cmd.OutOrStdout())
		}),
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringArrayVar(&o.Focus, "focus", nil, "run only specs whose guarantee ID and name match `RE` (repeatable)")
	f.StringArrayVar(&o.Skip, "skip", nil, "leave out specs that match `RE` (repeatable)")
	f.StringVar(&o.LabelFilter, "label-filter", "", "Ginkgo label `QUERY` over the area, Disruptive, Slow and Candidate")
	f.StringVar(&o.Profile, "profile", "", "run and require the profile `NAME`: default, gate or node")
	f.StringVar(&o.Kubernetes, "kubernetes", "", "test `X`: a version, a folder of release binaries, or a Kubernetes checkout")
	f.StringVar(&o.Kubelet, "kubelet", "", "put the kubelet `FILE` on the workers")
	f.StringVar(&o.NodeImage, "node-image", "", "use the node image `REF` instead of building one")
	f.StringVar(&o.KindConfig, "kind-config", "", "kind `FILE` that describes the cluster (default kind-configs/default.yaml)")
	f.StringVar(&o.FeatureGates, "feature-gates", "", "gates for every component, as `K=V,...`")
	f.BoolVar(&o.Strict, "strict", false, "fail on known upstream bugs too")
	f.BoolVar(&o.Keep, "keep", false, "keep the cluster afterwards")
	f.BoolVar(&o.Reuse, "reuse", false, "run on the newest kept cluster, and keep it")
	f.IntVar(&o.Procs, "procs", 0, "run `N` specs at once (default one more than the workers)")
	f.DurationVar(&o.Timeout, "timeout", time.Hour, "give up after this long, builds included")
	f.StringVar(&o.Artifacts, "artifacts", "", "write reports and histories to `DIR` (default $ARTIFACTS, then _artifacts)")
	return cmd
}

func (c *cli) list() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the guarantees", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	cmd.RunE = c.action(func(cmd *cobra.Command, _ []string) (int, error) {
		return report.ExitOK, runner.List(cmd.OutOrStdout(), *asJSON)
	})
	return cmd
}

func (c *cli) doctor() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Say what this machine is missing, without changing it", Args: cobra.NoArgs,
		RunE: c.action(func(cmd *cobra.Command, _ []string) (int, error) {
			return runner.Doctor(cmd.Context(), cmd.OutOrStdout())
		}),
	}
}

func (c *cli) clean() *cobra.Command {
	cmd := &cobra.Command{Use: "clean", Short: "Remove the clusters that runs kept or left behind", Args: cobra.NoArgs}
	caches := cmd.Flags().Bool("caches", false, "remove the cached builds and node images too")
	cmd.RunE = c.action(func(cmd *cobra.Command, _ []string) (int, error) {
		return report.ExitOK, runner.Clean(cmd.Context(), *caches, cmd.OutOrStdout())
	})
	return cmd
}

func (c *cli) kubectl() *cobra.Command {
	return &cobra.Command{
		Use: "kubectl ARGS...", Short: "Run kubectl against the newest kept cluster", DisableFlagParsing: true,
		RunE: c.action(func(cmd *cobra.Command, args []string) (int, error) {
			switch {
			case len(args) == 0, len(args) == 1 && (args[0] == "--help" || args[0] == "-h"):
				return report.ExitOK, cmd.Help()
			case args[0] == "--":
				args = args[1:]
			}
			return report.ExitOK, runner.Kubectl(cmd.Context(), args)
		}),
	}
}

package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/run"
)

func (c *cli) check() *cobra.Command {
	var o run.StoredOptions
	cmd := &cobra.Command{
		Use:   "check FILE|DIR...",
		Short: "Judge stored histories again, with no cluster",
		Long: `Judge stored histories again, with no cluster. A DIR is a run's artifacts
folder, or its history folder. A history may be compressed with gzip.

Exit codes:
  0  a guarantee was exercised, and nothing was violated or inconclusive
  1  a guarantee or an invariant was violated
  2  bad flags, a missing path, or a folder with no history
  3  no verdict: a history is missing, misplaced, cut short, damaged, newer or inconclusive`,
		Args: cobra.MinimumNArgs(1),
		RunE: c.action(func(cmd *cobra.Command, args []string) (int, error) {
			o.Paths = args
			return run.Check(cmd.Context(), o, cmd.OutOrStdout())
		}),
	}
	cmd.Flags().BoolVar(&o.Strict, "strict", false, "fail on known upstream bugs too")
	cmd.Flags().StringVar(&o.Artifacts, "artifacts", "", "also write the reports to `DIR` (default: write nothing)")
	return cmd
}

func (c *cli) report() *cobra.Command {
	var o run.StoredOptions
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Merge the artifacts folders of a run's shards into one report",
		Long: `Merge the artifacts folders of a run's shards into one report. It exits as
run does, and with 2 if a shard is missing or is of another run.`,
		Args: cobra.MinimumNArgs(1),
		RunE: c.action(func(cmd *cobra.Command, args []string) (int, error) {
			o.Paths, o.Artifacts = args, cmp.Or(o.Artifacts, artifacts.Default())
			return run.Merge(cmd.Context(), o, cmd.OutOrStdout())
		}),
	}
	cmd.Flags().StringVar(&o.Baseline, "baseline", "", "fail only on what is worse than in the report.json `FILE`")
	cmd.Flags().BoolVar(&o.Strict, "strict", false, "fail on known upstream bugs too")
	cmd.Flags().StringVar(&o.Artifacts, "artifacts", "", "write the whole run to `DIR` (default $ARTIFACTS, then _artifacts)")
	return cmd
}

func (c *cli) verify() *cobra.Command {
	return &cobra.Command{
		Use:   "verify BUNDLE",
		Short: "Judge again, with no cluster, the folder that --profile node wrote",
		Long: `Judge again, with no cluster, the folder that --profile node wrote. Bundles are
unsigned: this shows that one agrees with itself, and not who made it.

Exit codes:
  0  the bundle is sound, and its result is success
  1  it is not what it says, or its result is failure
  2  it is not a bundle that this podproof can read
  3  it is sound, and its result is partial`,
		Args: cobra.ExactArgs(1),
		RunE: c.action(func(cmd *cobra.Command, args []string) (int, error) {
			return verifyBundle(cmd.Context(), args[0], cmd.OutOrStdout())
		}),
	}
}

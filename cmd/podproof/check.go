package main

import (
	"github.com/spf13/cobra"

	"github.com/podproof/podproof/internal/runner"
)

func (c *cli) check() *cobra.Command {
	var o runner.CheckOptions
	cmd := &cobra.Command{
		Use:   "check FILE|DIR...",
		Short: "Judge stored histories again, with no cluster",
		Long: `Judge stored histories again, with no cluster. A DIR is a run's artifacts
folder, or its history folder.

Exit codes:
  0  a guarantee was exercised, and nothing was violated or inconclusive
  1  a guarantee or an invariant was violated
  2  bad flags, a missing path, or a folder with no history
  3  no verdict: a history is cut short, damaged, newer or inconclusive`,
		Args: cobra.MinimumNArgs(1),
		RunE: c.action(func(cmd *cobra.Command, args []string) (int, error) {
			o.Paths = args
			return runner.Check(cmd.Context(), o, cmd.OutOrStdout())
		}),
	}
	cmd.Flags().BoolVar(&o.Strict, "strict", false, "fail on known upstream bugs too")
	cmd.Flags().StringVar(&o.Artifacts, "artifacts", "", "also write the reports to `DIR` (default: write nothing)")
	return cmd
}

package cli

import (
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/selftest"
	"github.com/podproof/podproof/internal/selftest/measure"
	"github.com/podproof/podproof/internal/selftest/sample"
)

// selfTests returns the commands behind the make targets that measure the
// suite itself. They are for its developers, so the help leaves them out.
func (c *cli) selfTests() []*cobra.Command {
	dir := func(name string) string { return filepath.Join(artifacts.Default(), name) }
	return []*cobra.Command{c.soak(dir("soak")), c.mutants(dir("mutants")), {
		Use: "bench [PART...]", Short: "Measure the speed against its targets", Hidden: true,
		ValidArgs: measure.Parts, Args: cobra.OnlyValidArgs,
		RunE: c.action(func(cmd *cobra.Command, parts []string) (int, error) {
			made, err := artifacts.Make(artifacts.Default())
			if err != nil {
				return 0, usage.Wrap(err)
			}
			return report.ExitOK, measure.Bench(cmd.Context(), parts, string(made), cmd.OutOrStdout())
		}),
	}, {
		Use: "track-record [VERSION...]", Short: "Check that each release shows just its known bugs", Hidden: true,
		RunE: c.action(func(cmd *cobra.Command, versions []string) (int, error) {
			return selftest.TrackRecord(cmd.Context(), versions, dir(cmd.Name()), cmd.OutOrStdout())
		}),
	}}
}

func (c *cli) mutants(dir string) *cobra.Command {
	var o sample.Options
	cmd := &cobra.Command{
		Use: "mutants [NAME...]", Short: "Check that each faulty build is caught, or measure how many of a random sample are", Hidden: true,
		RunE: c.action(func(cmd *cobra.Command, names []string) (int, error) {
			if o.Only = names; cmd.Flag("sample").Changed {
				return report.ExitOK, sample.Run(cmd.Context(), o, artifacts.Default(), cmd.OutOrStdout())
			}
			if cmd.Flags().NFlag() > 0 {
				return 0, usage.Wrap(errors.New("the other flags need --sample"))
			}
			return selftest.Mutants(cmd.Context(), names, dir, cmd.OutOrStdout())
		}),
	}
	f := cmd.Flags()
	f.IntVar(&o.Count, "sample", 0, "draw `N` mechanical mutations of the kubelet")
	f.Uint64Var(&o.Seed, "seed", 1, "the same `S` gives the same sample")
	f.IntVar(&o.Specs, "specs", 4, "give each mutation at most `N` of the specs that run it")
	f.StringVar(&o.Labels, "labels", "", "a JSON `FILE` that says, for the ID of each mutation, whether a user could see it")
	f.BoolVar(&o.DryRun, "dry-run", false, "list the sample, and run nothing")
	f.BoolVar(&o.Reuse, "reuse", false, "run on the newest kept cluster")
	return cmd
}

func (c *cli) soak(dir string) *cobra.Command {
	var o measure.SoakOptions
	cmd := &cobra.Command{
		Use: "soak [-- FLAGS OF RUN]", Short: "Repeat the suite in random order, and check that the results stay the same", Hidden: true,
		RunE: c.action(func(cmd *cobra.Command, args []string) (int, error) {
			if o.Args = args; o.Runs < 1 || o.Loaded < 0 {
				return 0, usage.Wrap(errors.New("--runs must be at least 1, and --loaded at least 0"))
			}
			return measure.Soak(cmd.Context(), o, dir, cmd.OutOrStdout())
		}),
	}
	cmd.Flags().IntVar(&o.Runs, "runs", 20, "`N` runs on an idle machine")
	cmd.Flags().IntVar(&o.Loaded, "loaded", 5, "then `N` runs with every core kept busy")
	return cmd
}

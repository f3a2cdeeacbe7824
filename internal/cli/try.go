package cli

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/run"
	"github.com/podproof/podproof/internal/scenario"
	"github.com/podproof/podproof/internal/scenario/explore"
	"github.com/podproof/podproof/internal/scenario/trial"
	"github.com/podproof/podproof/internal/scenario/upgrade"
)

func (c *cli) try() *cobra.Command {
	var o trial.Options
	cmd := &cobra.Command{
		Use:   "try FILE...",
		Short: "Put your own manifests, or a scenario, through faults",
		Long: `Put your own manifests, or a scenario, through faults on one worker, and judge
what Kubernetes did and what became of your application. A FILE may be a folder,
a kustomization, or - for standard input. It writes the reports of run, and exits
as run does.`,
		Example: "  podproof try web.yaml --fault kubelet-restart --fault power-cut",
		Args:    cobra.MinimumNArgs(1), PreRunE: complete(&o.Options),
		RunE: c.action(func(cmd *cobra.Command, args []string) (int, error) {
			o.Files, o.Stdin = args, cmd.InOrStdin()
			return trial.Try(cmd.Context(), o, cmd.OutOrStdout())
		}),
	}
	cmd.Flags().StringSliceVar(&o.Faults, "fault", nil,
		"inject `NAME`: "+strings.Join(scenario.Faults(), ", ")+" (repeatable; default kubelet-restart, or for a scenario its own steps alone)")
	cmd.Flags().StringVar(&o.CrashPoint, "crash-point", "", "inject the first fault, by default kubelet-kill, at `POINT`: before:CALL or after:CALL, with an optional :CONTAINER")
	cmd.Flags().DurationVar(&o.HoldFor, "hold-for", 0, "keep the call of --crash-point waiting for this long first")
	cmd.Flags().Func("max-downtime", "exit 1 if a fault has a Service fail for longer than `DURATION`, or a workload with no Service", func(text string) error {
		limit, err := time.ParseDuration(text)
		o.MaxDowntime = &limit
		return err
	})
	cmd.Flags().BoolVar(&o.RequireRecovery, "require-recovery", false, "exit 1 if a workload or a Service does not come back from a fault, or never was up")
	cmd.Flags().DurationVar(&o.ReadyTimeout, "ready-timeout", trial.UsualReadyTimeout, "give workloads this long to be Ready, at the start and after each fault")
	cmd.Flags().StringVar(&o.Baseline, "baseline", "", "fail only on what is worse than in the report.json `FILE` of another try, and show both timelines")
	addLoadImage(cmd, &o.Options)
	addClusterFlags(cmd, &o.Options)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("fault", cobra.FixedCompletions(scenario.Faults(), cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func (c *cli) upgrade() *cobra.Command {
	var o trial.Options
	cmd := &cobra.Command{
		Use:   "upgrade [FILE...]",
		Short: "Take pods through an upgrade, a rollback and another upgrade of their kubelet",
		Long: `Take pods through an upgrade, a rollback and another upgrade of their kubelet. The old
kubelet is that of --upgrade-from, or the cluster's own with the gates of --flip-gate off.
The pods are those of the manifests or the scenario in the FILEs, or else the suites' own.
It writes upgrade.md beside the reports of run, and exits as run does.`,
		Example: "  podproof upgrade --upgrade-from v1.36.3\n  podproof upgrade --flip-gate EnvFiles web.yaml",
		PreRunE: complete(&o.Options),
		RunE: c.action(func(cmd *cobra.Command, args []string) (int, error) {
			o.Files, o.Stdin = args, cmd.InOrStdin()
			return upgrade.Run(cmd.Context(), o, cmd.OutOrStdout())
		}),
	}
	addLoadImage(cmd, &o.Options)
	addClusterFlags(cmd, &o.Options)
	return cmd
}

func addLoadImage(cmd *cobra.Command, o *run.Options) {
	cmd.Flags().StringArrayVar(&o.LoadImages, "load-image", nil, "give the workers the images in `ARCHIVE`, from docker save (repeatable)")
}

func (c *cli) explore() *cobra.Command {
	var o explore.Options
	cmd := &cobra.Command{
		Use:   "explore",
		Short: "Generate scenarios from a seed, and shrink those that break a rule",
		Long: `Generate scenarios from a seed, and shrink those that break a rule. Each finding
gets a scenario and a draft bug report in the artifacts folder. Known bugs are
only counted; with --strict they are findings too. It exits as run does.`,
		Args: cobra.NoArgs, PreRunE: complete(&o.Options),
		RunE: c.action(func(cmd *cobra.Command, _ []string) (int, error) {
			if cmd.Flag("print").Changed && o.Print < 1 {
				return 0, usage.Wrap(errors.New("--print: scenarios count from 1"))
			}
			if cmd.Flag("sweep").Changed && (o.Sweep == "" || cmd.Flag("print").Changed || cmd.Flag("seed").Changed || cmd.Flag("duration").Changed) {
				return 0, usage.Wrap(errors.New("--sweep takes a file, and cannot go with --seed, --duration or --print"))
			}
			if !cmd.Flag("timeout").Changed {
				o.Timeout += max(o.Duration, 0)
			}
			return explore.Explore(cmd.Context(), o, cmd.OutOrStdout())
		}),
	}
	f := cmd.Flags()
	f.Uint64Var(&o.Seed, "seed", 1, "the same `N` gives the same scenarios")
	f.DurationVar(&o.Duration, "duration", 10*time.Minute, "stop generating and shrinking after this long")
	f.IntVar(&o.Procs, "procs", 0, "run `N` scenarios at once (default one for each core, on up to half the workers, and in a sweep on each worker)")
	f.StringSliceVar(&o.Faults, "fault", nil, "inject only the fault `NAME` (repeatable; default all that need no further flag, or with --sweep kubelet-kill)")
	f.StringVar(&o.Sweep, "sweep", "", "generate nothing: run the scenario or the pods in `FILE` once for each of their crash points")
	f.IntVar(&o.Print, "print", 0, "print the seed's scenario number `N`, and run none")
	addClusterFlags(cmd, &o.Options)
	f.Lookup("timeout").Usage += ", and by default --duration more"
	return cmd
}

package cli

import (
	"errors"
	"flag"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/base/version"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/harness/existing"
	"github.com/podproof/podproof/internal/provision"
)

func (c *cli) doctor() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Say what this machine is missing, without changing it", Args: cobra.NoArgs,
		Long: "Say what a run would use and what this machine is missing, without changing it.\nIt exits 3 if a run could not set itself up.",
		RunE: c.action(func(cmd *cobra.Command, _ []string) (int, error) {
			return provision.Doctor(cmd.Context(), cmd.OutOrStdout())
		}),
	}
}

func (c *cli) clean() *cobra.Command {
	cmd := &cobra.Command{Use: "clean", Short: "Remove the clusters that runs kept, or what dead runs left on an existing one", Args: cobra.NoArgs}
	caches := cmd.Flags().Bool("caches", false, "remove the cached builds and node images too")
	var target existing.Options
	clusterFlags := flag.NewFlagSet("", flag.ContinueOnError)
	target.AddClusterFlags(clusterFlags)
	cmd.Flags().AddGoFlagSet(clusterFlags)
	cmd.RunE = c.action(func(cmd *cobra.Command, _ []string) (int, error) {
		switch {
		case !target.Given():
			return report.ExitOK, provision.Clean(cmd.Context(), *caches, cmd.OutOrStdout())
		case *caches:
			return 0, usage.Wrap(errors.New("--caches is about this machine, so it cannot go with an existing cluster"))
		}
		return report.ExitOK, provision.CleanExisting(cmd.Context(), target, cmd.OutOrStdout())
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
			return report.ExitOK, provision.Kubectl(cmd.Context(), args)
		}),
	}
}

func (c *cli) images() *cobra.Command {
	cmd := &cobra.Command{Use: "images", Short: "List the images that an existing cluster must be able to pull", Args: cobra.NoArgs}
	mirror := cmd.Flags().String("image-mirror", "", "list them as they would be pulled from `REGISTRY[/PATH]`")
	cmd.RunE = c.action(func(cmd *cobra.Command, _ []string) (int, error) {
		image, err := existing.Busybox(*mirror)
		if err != nil {
			return 0, usage.Wrap(err)
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), image)
		return report.ExitOK, err
	})
	return cmd
}

func (c *cli) version() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: c.action(func(cmd *cobra.Command, _ []string) (int, error) {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "podproof %s (Kubernetes %s, %s, %s/%s)\n", version.String(), kubebuild.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return report.ExitOK, err
		}),
	}
}

// Package cli is the command line of podproof: its commands, flags and exit codes.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/run"
	"github.com/podproof/podproof/internal/scenario/trial"
	_ "github.com/podproof/podproof/suites"
)

// Main runs the command that the arguments name, and exits.
func Main() {
	run.ActAsChild(trial.Register)
	// A closed pipe or terminal must not stop a run from deleting its cluster.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	code := execute(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

// cli carries the exit code of the command that ran.
type cli struct {
	ran  bool
	code int
}

// action adapts a command's work to cobra, which knows no exit codes.
func (c *cli) action(work func(cmd *cobra.Command, args []string) (int, error)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		c.ran = true
		c.code, err = work(cmd, args)
		return err
	}
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "podproof",
		Short:         "Check what Kubernetes does to pods when a kubelet restarts or a node fails",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(c.run(), c.try(), c.upgrade(), c.explore(), c.list(), c.check(), c.report(), c.verify(), c.images(), c.doctor(), c.clean(), c.kubectl(), c.version(), c.sonobuoy())
	root.AddCommand(c.selfTests()...)
	return root
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	c := &cli{}
	root := c.root()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return c.code
	case !c.ran:
		_, _ = fmt.Fprintf(stderr, "podproof: %v\nSee `%s --help`.\n", err, cmd.CommandPath())
		return report.ExitUsage
	}
	_, _ = fmt.Fprintln(stderr, "podproof:", err)
	if usage.Is(err) {
		return report.ExitUsage
	}
	return report.ExitNoVerdict
}

package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/podproof/podproof/internal/artifacts"
	"github.com/podproof/podproof/internal/runner"
)

// measurements returns the commands behind the make targets that measure the
// suite itself. They are for its developers, so the help leaves them out.
func (c *cli) measurements() []*cobra.Command {
	dir := func(name string) string { return filepath.Join(artifacts.Default(), name) }
	return []*cobra.Command{{
		Use: "track-record [VERSION...]", Short: "Check that each release shows just its known bugs", Hidden: true,
		RunE: c.action(func(cmd *cobra.Command, versions []string) (int, error) {
			return runner.TrackRecord(cmd.Context(), versions, dir(cmd.Name()), cmd.OutOrStdout())
		}),
	}, {
		Use: "mutants [NAME...]", Short: "Check that each faulty build is caught", Hidden: true,
		RunE: c.action(func(cmd *cobra.Command, names []string) (int, error) {
			return runner.Mutants(cmd.Context(), names, dir(cmd.Name()), cmd.OutOrStdout())
		}),
	}}
}

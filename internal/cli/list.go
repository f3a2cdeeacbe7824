package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/framework/report"
)

func (c *cli) list() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the guarantees", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	cmd.RunE = c.action(func(cmd *cobra.Command, _ []string) (int, error) {
		return report.ExitOK, printList(cmd.OutOrStdout(), *asJSON)
	})
	return cmd
}

// listed is a guarantee as `podproof list --json` shows it.
type listed struct {
	ID        string              `json:"id"`
	Claim     string              `json:"claim"`
	Reach     string              `json:"reach"`
	Profiles  []guarantee.Profile `json:"requiredBy"`
	Specs     []string            `json:"specs"`
	KnownBugs []guarantee.Bug     `json:"knownBugs"`
	// Invariant is set for a rule that has no specs, and is judged on every history.
	Invariant bool `json:"invariant,omitempty"`
}

func catalogue() (all []listed) {
	for _, e := range guarantee.All() {
		l := listed{ID: e.ID, Claim: e.Claim, Reach: e.Reach.String(), Profiles: []guarantee.Profile{}}
		for _, profile := range guarantee.Profiles() {
			if profile.Requires(e) {
				l.Profiles = append(l.Profiles, profile)
			}
		}
		for _, spec := range e.Specs {
			l.Specs = append(l.Specs, spec.Name)
		}
		l.KnownBugs = slices.DeleteFunc(guarantee.Bugs(), func(b guarantee.Bug) bool { return b.Guarantee != e.ID })
		all = append(all, l)
	}
	for _, rule := range invariant.All() {
		all = append(all, listed{
			ID: rule.ID, Claim: rule.Claim, Reach: guarantee.OwnPods.String(), Profiles: []guarantee.Profile{}, Specs: []string{}, Invariant: true,
			KnownBugs: slices.DeleteFunc(guarantee.Bugs(), func(b guarantee.Bug) bool { return !slices.Contains(b.Invariants(), rule.ID) }),
		})
	}
	return all
}

func printList(out io.Writer, asJSON bool) error {
	if asJSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(catalogue())
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, l := range catalogue() {
		_, _ = fmt.Fprintf(table, "%s\t%s\n", l.ID, l.Claim)
	}
	return table.Flush()
}

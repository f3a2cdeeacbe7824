package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/run/relevant"
)

func (c *cli) list() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list [PATTERN]", Short: "List the guarantees", Args: cobra.MaximumNArgs(1),
		Long:    "List the guarantees. PATTERN is a regular expression for an ID, a claim, or a kubelet file that\nthe guarantee is relevant to. It ignores case, and exits 2 if nothing matches.",
		Example: "  podproof list sidecar\n  podproof list active_deadline.go",
	}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	cmd.RunE = c.action(func(cmd *cobra.Command, args []string) (int, error) {
		chosen, err := matching(catalogue(), strings.Join(args, ""))
		if err != nil {
			return 0, usage.Wrap(err)
		}
		return report.ExitOK, printList(cmd.OutOrStdout(), chosen, *asJSON)
	})
	return cmd
}

func matching(all []listed, pattern string) ([]listed, error) {
	re, err := regexp.Compile("(?i)" + pattern)
	if err != nil {
		return nil, fmt.Errorf("%q is not a regular expression: %w", pattern, err)
	}
	byFile := map[string]bool{}
	for file, specs := range relevant.Map() {
		// A word such as "volume" is in many paths, and asks for the claims.
		if re.MatchString(file) && (strings.ContainsAny(pattern, "/_") || strings.Contains(pattern, ".go")) {
			for _, spec := range specs {
				byFile[strings.Fields(spec)[0]] = true
			}
		}
	}
	all = slices.DeleteFunc(all, func(l listed) bool { return !re.MatchString(l.ID) && !re.MatchString(l.Claim) && !byFile[l.ID] })
	if len(all) == 0 {
		return nil, fmt.Errorf("%q matches no ID, no claim, and no kubelet file that a spec runs", pattern)
	}
	return all, nil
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

func printList(out io.Writer, all []listed, asJSON bool) error {
	if asJSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(all)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, l := range all {
		_, _ = fmt.Fprintf(table, "%s\t%s\n", l.ID, l.Claim)
	}
	return table.Flush()
}

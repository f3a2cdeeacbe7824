package explore

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/scenario"
)

func (g *group) outcome() string {
	pods, containers := podsOf(g.scenario), 0
	for _, pod := range pods {
		containers += len(pod.Spec.InitContainers) + len(pod.Spec.Containers)
	}
	size := fmt.Sprintf("pods: %d, containers: %d, steps: %d", len(pods), containers, len(g.scenario.Steps))
	if !g.minimal {
		size += ", which may not be the fewest"
	}
	if g.replayed == 0 {
		return size + "; it was not replayed"
	}
	return fmt.Sprintf("%s; it showed in %d of %s", size, g.reproduced, english.Plural(g.replayed, "replay", ""))
}

// Write writes each finding's scenario and draft report, and the summary, which it also returns.
// try returns the command that runs a scenario's file.
func (s *Search) Write(dir string, try func(file string) string) (summary string, errs error) {
	summary = fmt.Sprintf("Seed %d on Kubernetes %s: %s judged, of %d; %s. A combination is of a fault, a moment and a feature.\n\n%s\n",
		s.Seed, s.Release.Version, english.Plural(s.judged, "scenario", ""), s.generated, &s.coverage, s.coverage.table(false))
	if s.cutShort {
		summary += "The search was cut short.\n\n"
	}
	if len(s.groups) > 0 {
		summary += "| Finding | Rule | Pods that showed it | First after | Outcome |\n|---|---|---|---|---|\n"
	}
	for _, g := range s.groups {
		outcome := "a known bug: "
		if g.known {
			outcome += g.first.Bug.Link
		} else {
			file := filepath.Join(dir, report.FindingsDir, g.name)
			errs = errors.Join(errs, os.MkdirAll(filepath.Dir(file), 0o755),
				os.WriteFile(file+".yaml", []byte(g.scenario.YAML()), 0o644), os.WriteFile(file+".md", []byte(s.draft(g, try(file+".yaml"))), 0o644))
			outcome = g.outcome() + "; " + filepath.Join(report.FindingsDir, g.name) + ".md"
			if g.first.Bug != nil {
				outcome += "; listed as " + g.first.Bug.ID
			}
		}
		summary += fmt.Sprintf("| %s | %s | %d | %s | %s |\n", g.name, g.rule, g.pods, g.found.Round(time.Second), outcome)
	}
	page := "# Exploration\n\n" + summary + "\n## Features not yet covered\n\n" + s.coverage.table(true)
	return summary, errors.Join(errs, os.WriteFile(filepath.Join(dir, report.ExploreFile), []byte(page), 0o644))
}

// draft follows the headings of Kubernetes' own form for a bug report.
func (s *Search) draft(g *group, command string) string {
	var page strings.Builder
	fmt.Fprintf(&page, "# %s\n\nThis is a draft. Check that podproof's rule is right, and search for an earlier report, before you send it.\n", g.name)
	if bug := g.first.Bug; bug != nil {
		fmt.Fprintf(&page, "\npodproof lists this as a known bug: %s\n", bug.Link)
	}
	page.WriteString(report.Block("## What happened?\n\n", report.Line("%s", g.first.Message)+strings.Join(g.first.Evidence, "\n")+"\n"))
	fmt.Fprintf(&page, "\nThe rule is `%s`, and the history is `%s`, line %d.\n", g.rule, report.HistoryPath(guarantee.Tried, g.run), g.first.Line)
	fmt.Fprintf(&page, "\n## What did you expect to happen?\n\n%s\n", claimOf(g.rule))
	page.WriteString(report.Block("## How can we reproduce it?\n\n", command+"\n"))
	fmt.Fprintf(&page, "\nIts size is %s. A container with the image `%s` is a program that exits as its `args` say, one for each run.\n", g.outcome(), scenario.ScriptedImage)
	page.WriteString(report.Block("", g.scenario.YAML()))
	fmt.Fprintf(&page, "\n## Kubernetes version\n\n%s\n", s.Release.Version)
	return page.String()
}

func claimOf(rule string) string {
	all := invariant.All()
	return all[slices.IndexFunc(all, func(i invariant.Invariant) bool { return i.ID == rule })].Claim
}

package selftest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/provision"
	"github.com/podproof/podproof/internal/run"
)

// TrackedReleases are the releases that TrackRecord runs by default, oldest first.
var TrackedReleases = []string{"v1.29.4", "v1.30.3", "v1.31.4", "v1.32.3", "v1.33.4", "v1.34.3", "v1.35.4", "v1.36.3", kubebuild.Version}

// TrackRecord runs the suites on each release, and checks that it shows every
// bug listed for it and nothing else. It resumes: a spec whose history in dir
// is conclusive is judged again, and not run again.
func TrackRecord(ctx context.Context, versions []string, dir string, out io.Writer) (int, error) {
	if len(versions) == 0 {
		versions = TrackedReleases
	}
	var reports []*report.Report
	var mismatches []string
	code := report.ExitOK
	for _, version := range versions {
		_, _ = fmt.Fprintf(out, "\n=== %s\n", version)
		rep, err := runRelease(ctx, version, dir, out)
		switch {
		case err != nil || ctx.Err() != nil:
			return report.ExitNoVerdict, err
		case rep.Kubernetes == "":
			mismatches, code = append(mismatches, version+": not run, because it could not be set up"), cmp.Or(code, report.ExitNoVerdict)
			continue
		}
		reports = append(reports, rep)
		if found := mismatchesIn(rep); len(found) > 0 {
			mismatches, code = append(mismatches, found...), report.ExitViolated
		}
	}
	_, _ = fmt.Fprintf(out, "\n%s\n%s\n", bugTable(reports),
		cmp.Or(strings.Join(mismatches, "\n"), "Each release showed every bug listed for it, and nothing else."))
	return code, nil
}

// runRelease runs what is left to run of a release, named as for --kubernetes.
func runRelease(ctx context.Context, release, dir string, out io.Writer) (*report.Report, error) {
	source, err := kubebuild.Resolve(ctx, release)
	if err != nil {
		return nil, usage.Wrap(err)
	}
	j, err := run.New(ctx, run.Options{Options: provision.Options{Kubernetes: release}, Timeout: timeout, Artifacts: filepath.Join(dir, source.Version)})
	if err != nil {
		return nil, err
	}
	provider, err := j.Request.Provider(ctx)
	if err != nil {
		return nil, err
	}
	defer provider.Close()
	j.ToRun = slices.DeleteFunc(slices.Clone(j.Specs), func(l testbed.Listing) bool {
		h, err := history.ReadFile(j.Dir.History(l))
		return err == nil && guarantee.Judge(h).Result != guarantee.Inconclusive
	})
	return j.RunOn(ctx, provider, out)
}

func mismatchesIn(rep *report.Report) []string {
	var mismatches []string
	version := rep.Kubernetes
	if code := rep.ExitCode(); code != report.ExitOK {
		mismatches = append(mismatches, fmt.Sprintf("%s: the run's exit code is %d", version, code))
	}
	release := history.Component{Version: rep.Kubernetes}
	gateOffHeld := slices.ContainsFunc(rep.Guarantees, func(e report.Entry) bool { return e.ID == "generation.gate-off" && e.Result == guarantee.Held })
	if release.AtLeast("1.33") && !release.AtLeast("1.35") && !gateOffHeld {
		mismatches = append(mismatches, version+": generation.gate-off did not hold")
	}
	for _, bug := range guarantee.Bugs() {
		if bug.Affects(release) && !bug.Racy && bug.Guarantee != guarantee.Tried && !rep.Showed(bug.ID) {
			mismatches = append(mismatches, fmt.Sprintf("%s: bug %s did not show", version, bug.ID))
		}
	}
	return mismatches
}

// bugTable is the Markdown table of the docs.
func bugTable(reports []*report.Report) string {
	table := "| Bug | Guarantee | Releases that show it | `make e2e ARGS='…'` |\n|---|---|---|---|\n"
	for _, bug := range guarantee.Bugs() {
		var seen []string
		for _, rep := range reports {
			if rep.Showed(bug.ID) {
				seen = append(seen, strings.TrimPrefix(rep.Kubernetes, "v"))
			}
		}
		focus := ""
		if bug.Guarantee != guarantee.Tried {
			focus = " --focus " + bug.Guarantee
		}
		if len(seen) > 0 {
			table += fmt.Sprintf("| [%s](%s): %s | `%s` | %s | `--kubernetes %s --strict%s` |\n",
				bug.ID, strings.TrimPrefix(bug.Link, "docs/"), bug.Title, bug.Guarantee, strings.Join(seen, ", "), seen[len(seen)-1], focus)
		}
	}
	return table
}

package cli

import (
	"context"
	"io"
	"path/filepath"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/run"
	"github.com/podproof/podproof/internal/run/bundle"
)

// verifyBundle does `podproof verify` and returns its exit code, which is 0 only for
// a sound bundle whose result is success.
func verifyBundle(ctx context.Context, path string, out io.Writer) (int, error) {
	if filepath.Base(path) == report.ConformanceFile {
		path = filepath.Dir(path)
	}
	statement, err := bundle.Read(artifacts.Dir(path))
	if err != nil {
		return 0, usage.Wrap(err)
	}
	say := func(format string, args ...any) { _, _ = io.WriteString(out, report.Line(format, args...)) }
	var newer []string
	flaws, err := run.UnlessSignalled(ctx, func() (flaws []string, _ error) {
		flaws, newer = bundle.Verify(artifacts.Dir(path), statement)
		return flaws, nil
	})
	if err != nil {
		return 0, err
	}
	if len(flaws) > 0 {
		for _, flaw := range flaws {
			say("%s", flaw)
		}
		say("NOT VERIFIED (exit %d). The bundle is not what its statement says.", report.ExitViolated)
		return report.ExitViolated, nil
	}
	say("Product %q, Kubernetes %s, podproof %s, profile %s, power cuts: %s",
		statement.Product, statement.Kubernetes, statement.Suite, statement.Profile.Name.At(statement.Profile.Version), statement.PowerCut)
	for _, node := range statement.Nodes {
		say("  %s", node)
	}
	if len(newer) > 0 {
		say("Rules that came after this bundle was made find the following. It is no part of the statement:")
	}
	for _, line := range newer {
		say("  %s", line)
	}
	code := map[bundle.Result]int{bundle.Success: report.ExitOK, bundle.Failure: report.ExitViolated, bundle.Partial: report.ExitNoVerdict}[statement.Profile.Result]
	say("VERIFIED as %s (exit %d). The histories give the stated results.", statement.Profile.Result, code)
	say("%s", report.Notice)
	return code, nil
}

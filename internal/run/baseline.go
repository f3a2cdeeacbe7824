package run

import (
	"fmt"
	"os"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/harness/artifacts"
)

// readBaseline reads a report, or that in a folder. It returns nil for no path.
func readBaseline(path, output string) (*report.Report, error) {
	if path == "" {
		return nil, nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = artifacts.Dir(path).Path(report.JSONFile)
	}
	baseline, err := report.ReadFile(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--baseline: %w", err)
	case resolved(path) == resolved(artifacts.Dir(output).Path(report.JSONFile)):
		return nil, fmt.Errorf("--baseline: %s would be overwritten by the new report; copy it elsewhere, or choose other --artifacts", path)
	case !baseline.Exercised():
		return nil, fmt.Errorf("--baseline: %s is of a run that exercised no guarantee", path)
	case len(baseline.Problems) > 0:
		return nil, fmt.Errorf("--baseline: %s is of a run with no verdict: %s", path, baseline.Problems[0])
	case baseline.Shard != nil && baseline.Shard.Count > 1:
		return nil, fmt.Errorf("--baseline: %s is one shard of a run; merge them with `podproof report`", path)
	}
	return baseline, nil
}

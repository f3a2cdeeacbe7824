package run

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// findFailed makes the job that of the report in its artifacts folder, with
// only the selected specs that failed there left to run.
func (j *Job) findFailed() error {
	if !j.RerunFailed {
		return nil
	}
	earlier, err := report.ReadFile(artifacts.Dir(j.Artifacts).Path(report.JSONFile))
	if err != nil {
		return fmt.Errorf("--rerun-failed needs the earlier run in the artifacts folder: %w", err)
	}
	if _, err := os.Stat(artifacts.Dir(j.Artifacts).Path(report.ConformanceFile)); err == nil {
		return fmt.Errorf("--rerun-failed: %s is a bundle, which is of one whole run", j.Artifacts)
	}
	for _, flag := range []string{" --kubernetes ", " --kubelet ", " --node-image ", " --kind-config ", " --feature-gates ", " --kubeconfig ", " --context ", " --in-cluster ", " --disrupt-nodes ", " --reboot-command "} {
		if strings.Contains(earlier.Command+" ", flag) && !strings.Contains(j.CommandLine()+" ", flag) && !j.Reuse {
			return fmt.Errorf("--rerun-failed: without%sit would test something else than the earlier run did: %s", flag, earlier.Command)
		}
	}
	j.earlier, j.Strict = earlier, j.Strict || earlier.Strict
	failed := map[string]bool{}
	for _, e := range earlier.Guarantees {
		for _, spec := range e.Specs {
			text := guarantee.Text(e.ID, spec.Spec)
			if e.Invariant {
				text = spec.Spec
			}
			failed[text] = failed[text] || spec.Result == guarantee.Violated || spec.Result == guarantee.Inconclusive || j.Strict && spec.Result == guarantee.KnownBug
		}
	}
	j.shard = earlier.Shard
	j.ToRun = slices.DeleteFunc(slices.Clone(j.Specs), func(l testbed.Listing) bool { return !failed[l.Text()] })
	j.Specs = slices.DeleteFunc(testbed.Listings(), func(l testbed.Listing) bool { return !earlier.Lists(l.Guarantee.ID, l.Name()) })
	// What a profile requires is now a matter of what the earlier run selected.
	if earlier.Profile != "" {
		j.Profile = string(guarantee.Profile(earlier.Profile).At(cmp.Or(earlier.ProfileVersion, 1)))
	}
	if j.unselected = nil; j.shard == nil {
		j.unselected = allBut(j.Specs)
	}
	return nil
}

package setups

import (
	"slices"
	"testing"

	"github.com/podproof/podproof/framework/report"
)

func TestContainerd17(t *testing.T) {
	begin(t)
	rep := run(t, reportsOf(t), report.ExitOK, *podproof, "run", "--runtime", "containerd-1.7", "--profile", "gate")
	if !slices.Contains(rep.Patches, "containerd-shim") {
		t.Errorf("the report names the patches %v, and not the shim's wrapper", rep.Patches)
	}
}

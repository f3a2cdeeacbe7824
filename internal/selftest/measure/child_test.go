package measure

import (
	"errors"
	"testing"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/harness/artifacts"
)

func TestARunMustEndAsItsReportSays(t *testing.T) {
	dir := artifacts.Dir(t.TempDir())
	if _, err := reportFor(string(dir), report.ExitOK); !errors.Is(err, errCrashed) {
		t.Errorf("with no report, got %v, want a crash", err)
	}
	dir.Write(dir.Report(nil))
	if _, err := reportFor(string(dir), report.ExitNoVerdict); err != nil {
		t.Errorf("with the report's own exit code, got %v", err)
	}
	if _, err := reportFor(string(dir), report.ExitOK); !errors.Is(err, errCrashed) {
		t.Errorf("with another exit code, got %v, want a crash", err)
	}
}

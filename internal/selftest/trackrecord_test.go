package selftest

import (
	"strings"
	"testing"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
)

func TestTheBugTableFocusesOnlyOnASpecThatExists(t *testing.T) {
	shown := report.Entry{KnownBugs: []guarantee.Bug{{ID: "126650"}, {ID: "qos-class-lost"}}}
	table := bugTable([]*report.Report{{Kubernetes: "v1.29.4", Guarantees: []report.Entry{shown}}})
	for _, want := range []string{"`--kubernetes 1.29.4 --strict --focus reboot.phase-follows-init` |", "`--kubernetes 1.29.4 --strict` |"} {
		if !strings.Contains(table, want) {
			t.Errorf("no %s in\n%s", want, table)
		}
	}
}

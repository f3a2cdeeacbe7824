package measure

import (
	"strings"
	"testing"
)

func TestTheTableSaysWhichTargetsWereMissed(t *testing.T) {
	table := Figures{KubeletSeconds: 29, GateSeconds: 360, GateOfFirstReleaseSeconds: 200, SpeedupVsSerial: 2.9}.table()
	for _, want := range []string{"| 29.0 s | 30 s | yes |", "| 1.8 times | 1.75 times | no |", "| 2.9 times | 3 times | no |"} {
		if !strings.Contains(table, want) || strings.Contains(table, "upstream") {
			t.Errorf("want %q, and no row for what was not measured, in:\n%s", want, table)
		}
	}
}

package measure

import (
	"strings"
	"testing"
)

func TestTheTableSaysWhichTargetsWereMissed(t *testing.T) {
	table := Figures{FullSeconds: 301, GateSeconds: 200, SpeedupVsSerial: 2.9}.table()
	for _, want := range []string{"| 301.0 s | 300 s | no |", "| 200.0 s | 240 s | yes |", "| 2.9 times | 3 times | no |"} {
		if !strings.Contains(table, want) || strings.Contains(table, "upstream") {
			t.Errorf("want %q, and no row for what was not measured, in:\n%s", want, table)
		}
	}
}

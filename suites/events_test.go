package suites_test

import (
	"regexp"
	"testing"

	"github.com/podproof/podproof/framework/report"
)

// Events are best effort, so the one that gives the cause may be lost, or may be an earlier one.
func TestABlockedDaemonNeedsNoEvent(t *testing.T) {
	whole := recorded(t, "daemon-blocked")
	for _, tc := range []struct {
		name, pattern, replacement string
		want                       int
	}{
		{"it is lost", `"FailedScheduling"`, `"Other"`, report.ExitOK},
		{"it has another cause", `("FailedScheduling","message":")[^"]*`, "${1}no nodes available", report.ExitOK},
		{"nothing gives the cause", `free ports`, "room", report.ExitViolated},
	} {
		edited := regexp.MustCompile(tc.pattern).ReplaceAll(whole, []byte(tc.replacement))
		if rep := judged(edited); len(edited) == len(whole) || rep.ExitCode() != tc.want {
			t.Errorf("%s, and the history changed by %d bytes:\n%s", tc.name, len(edited)-len(whole), rep.Summary(""))
		}
	}
}

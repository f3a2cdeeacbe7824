package suites_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/framework/report"
	_ "github.com/podproof/podproof/internal/scenario/trial"
)

// recorded returns a history from a real cluster. One named for a bug's ID is from a release that has the bug.
func recorded(t *testing.T, name string) []byte {
	t.Helper()
	file, err := os.Open("testdata/" + name + ".jsonl.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	content, err := io.ReadAll(unzipped)
	if err != nil {
		t.Fatal(err)
	}
	// The oldest recordings have sentinels with a shorter name than any release gave them.
	return bytes.ReplaceAll(content, []byte(`"sentinel-`), []byte(`"`+invariant.SentinelPrefix))
}

// recordedWith names the history of a bug that shows in another's.
var recordedWith = map[string]string{"qos-class-lost": "126341", "runtime-restart-loses-exit": "rejected-then-succeeded"}

// notRecorded are races of which no real history is kept. Package lifecycle has a made-up one of each.
var notRecorded = []string{"ready-generation-falls", "probe-result-after-exit", "133382"}

func TestEachKnownBugShowsInItsRealHistoryAndOnlyWithinItsRange(t *testing.T) {
	for _, bug := range guarantee.Bugs() {
		if slices.Contains(notRecorded, bug.ID) {
			continue
		}
		t.Run(bug.ID, func(t *testing.T) {
			content := recorded(t, cmp.Or(recordedWith[bug.ID], bug.ID))
			rep := judged(content)
			if !rep.Showed(bug.ID) || rep.ExitCode() != report.ExitOK {
				t.Fatalf("it does not show as a known bug alone:\n%s", rep.Summary(""))
			}
			for _, other := range []string{"v1.29.0", "v1.99.0"} {
				if bug.Affects(history.Component{Version: other}) {
					continue
				}
				moved := judged(bytes.ReplaceAll(content, []byte(`"`+rep.Kubernetes+`"`), []byte(`"`+other+`"`)))
				if moved.Showed(bug.ID) || moved.Count(guarantee.Violated)+moved.Count(guarantee.KnownBug) == 0 {
					t.Errorf("on %s it is still excused:\n%s", other, moved.Summary(""))
				}
			}
		})
	}
}

// The rows are what `make track-record` found, or for findings of `explore` what the source says. Widening a range would excuse a
// regression, so it must not happen by accident.
func TestKnownBugRangesArePinned(t *testing.T) {
	releases := strings.Fields("v1.29.4 v1.30.3 v1.31.4 v1.32.3 v1.33.9-vendor v1.34.3 v1.35.4 v1.36.3 v1.37.2 v1.38.0-alpha.1")
	want := map[string]string{
		"100277":                     "xxxxxx....",
		"142305":                     "......xxxx",
		"142305-flap":                "xxxxxx....",
		"135795":                     "xxxxxx....",
		"141155":                     "......xxx.",
		"140881":                     "......xx..",
		"126341":                     "xx........",
		"124586":                     "xxxxxxxxxx",
		"133733":                     "..xxxxxxxx",
		"rejected-pod-readmitted":    "xx........",
		"132037":                     "xxxx......",
		"126650":                     "xxx.......",
		"132826":                     "xxxx......",
		"118321":                     "xxxxxxxxxx",
		"init-rerun-unreported":      "xxxxxxxxxx",
		"own-policy-lost":            "......xxxx",
		"135795-young":               "......xxxx",
		"ends-with-old-status":       "xxxxxxxxxx",
		"phase-flap-init":            "...xxxxxxx",
		"phase-flap-sidecar":         "...xxxxxxx",
		"100277-young":               "......xxxx",
		"own-policy-overruled":       "......xxxx",
		"125880":                     "xx........",
		"qos-class-lost":             "xxx.......",
		"ready-generation-falls":     "....xxxxxx",
		"106896":                     "xxxxxxxxxx",
		"105780":                     "xxxxxxxxxx",
		"104824":                     "xxxxxxxxxx",
		"116032":                     "xxxxxxxxxx",
		"83916":                      "xxxxxxxxxx",
		"122803":                     "xxxxxxxxxx",
		"rejected-then-succeeded":    "xxxxxxxxxx",
		"pass-overwritten":           "xxxxxxxxxx",
		"probe-result-after-exit":    "xxxxxxxxxx",
		"terminating-pod-unprobed":   "xxxxxxxxxx",
		"init-repeated-after-exit":   "xxxxxxxx..",
		"121333":                     "xxx.......",
		"deleted-claim-unmounted":    "xxxx......",
		"old-mirror-new-status":      "xxxxxxxxxx",
		"probe-streak-carried-over":  "xxxxxxxxxx",
		"ended-pod-rewritten":        "xxxxxxxxxx",
		"runtime-restart-loses-exit": "xxxxxxxxxx",
		"exec-holds-exit":            "xxxxxxxxxx",
		"134338":                     ".xxxxxxxxx",
		"129616":                     "xxx.......",
		"138857":                     "....xxxx..",
		"125579":                     "xxxxxxxxxx",
		"138446":                     "xxxxxxxxxx",
		"133382":                     "xxxxxx....",
		"135901":                     ".....x....",
		"126440":                     "xx........",
		"123839":                     "xxx.......",
		"140309":                     "xxxxxxxx..",
		"137710":                     "xxxxxxxx..",
		"141473":                     "......xxx.",
		"119514":                     "xxxxxxxxxx",
		"failed-stop-kills":          "xxxxxxxxxx",
		"ready-at-deadline":          "xxxxxxxxxx",
		"last-run-collected":         "xxxxxxxxxx",
		"last-run-forgotten":         "xxxxxxx...",
		"deadline-after-end":         "xxxxxxxxxx",
	}
	for _, bug := range guarantee.Bugs() {
		got := ""
		for _, release := range releases {
			got += map[bool]string{true: "x", false: "."}[bug.Affects(history.Component{Version: release})]
		}
		if got != want[bug.ID] {
			t.Errorf("bug %s is listed for %s, want %s", bug.ID, got, want[bug.ID])
		}
	}
}

func TestALastStateMayBeMissingOnlyIfTheRuntimeHasLostTheRun(t *testing.T) {
	const listed = `{"pod":"http-startup","container":"main","id":"`
	const lastRun = listed + `25d5bcb273552ed58e345c3967a0e291fcdd6b4099368012f81983e1214f340b"},`
	rep := judged(bytes.ReplaceAll(recorded(t, "last-run-collected"), []byte(listed), []byte(lastRun+listed)))
	if rep.Showed("last-run-collected") || rep.Count(guarantee.Violated) == 0 {
		t.Errorf("it is excused although the runtime has that run:\n%s", rep.Summary(""))
	}
}

// Its statuses came up to 40 s late, through four faults.
func TestAnOverloadedNodeIsNotBlamed(t *testing.T) {
	if rep := judged(recorded(t, "overloaded-node")); rep.ExitCode() != report.ExitOK {
		t.Error(rep.Summary(""))
	}
}

// Its pods ran again 5 s before each reboot was recorded as over.
func TestANodeThatReallyRebootsIsNotBlamed(t *testing.T) {
	if rep := judged(recorded(t, "real-reboot")); rep.ExitCode() != report.ExitOK {
		t.Error(rep.Summary(""))
	}
}

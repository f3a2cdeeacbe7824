package run

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/testbed"
	_ "github.com/podproof/podproof/suites"
)

// storeRun is an artifacts folder with a real history, in which one pod showed a known bug.
func storeRun(t *testing.T, change func(content string) string) (dir, file string) {
	t.Helper()
	content, err := os.ReadFile("testdata/known-bug.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	dir = t.TempDir()
	file = filepath.Join(dir, report.HistoryPath(storedID, storedSpec))
	if err := errors.Join(os.Mkdir(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(change(string(content))), 0o600)); err != nil {
		t.Fatal(err)
	}
	return dir, file
}

const storedID, storedSpec = "restart.running-pod-not-readmitted", "label-removed"

func asRecorded(content string) string { return content }

func replacing(old, replacement string) func(string) string {
	return func(content string) string { return strings.Replace(content, old, replacement, 1) }
}

func TestCheckExitCodes(t *testing.T) {
	for name, test := range map[string]struct {
		change func(string) string
		strict bool
		code   int
		says   string
	}{
		"whole":     {asRecorded, false, 0, "known-bug       " + storedID},
		"strict":    {asRecorded, true, 1, "--strict counts"},
		"cut short": {func(c string) string { return c[:strings.Index(c, `{"seq":5,`)+20] }, false, 3, ".jsonl: line 5: the history is cut short"},
		"empty":     {func(string) string { return "" }, false, 3, ".jsonl: line 1: the history is cut short"},
		"damaged":   {replacing(`{"seq":5,`, `{"seq":5;`), false, 3, ".jsonl: line 5: the history is damaged"},
		"newer":     {replacing(`"formatVersion":1`, `"formatVersion":99`), false, 3, ".jsonl: line 1: the history is in a newer format"},
		"violated":  {replacing(`"qosClass":"BestEffort"`, `"qosClass":"Burstable"`), false, 1, "violated        invariant.qos-class-is-fixed"},
	} {
		dir, _ := storeRun(t, test.change)
		var out strings.Builder
		code, err := Check(t.Context(), StoredOptions{Paths: []string{dir}, Strict: test.strict}, &out)
		if err != nil || code != test.code || !strings.Contains(out.String(), test.says) {
			t.Errorf("%s: exit %d, %v; want exit %d and %q in:\n%s", name, code, err, test.code, test.says, &out)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("%s: it wrote %v", name, entries)
		}
	}
}

func TestCheckRefusesBadPaths(t *testing.T) {
	dir, file := storeRun(t, asRecorded)
	for name, o := range map[string]StoredOptions{
		"a missing path":        {Paths: []string{dir, filepath.Join(dir, "missing")}},
		"a folder with nothing": {Paths: []string{t.TempDir()}},
		"artifacts in a file":   {Paths: []string{dir}, Artifacts: filepath.Join(file, "out")},
	} {
		if _, err := Check(t.Context(), o, io.Discard); !usage.Is(err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnInterruptedCheckHasNoVerdict(t *testing.T) {
	dir, _ := storeRun(t, asRecorded)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Check(ctx, StoredOptions{Paths: []string{dir}}, io.Discard); !errors.Is(err, context.Canceled) || usage.Is(err) {
		t.Errorf("got %v", err)
	}
}

func TestCheckWritesTheReportOfTheLiveRun(t *testing.T) {
	specs := slices.DeleteFunc(testbed.Listings(), func(l testbed.Listing) bool { return l.Text() != guarantee.Text(storedID, storedSpec) })
	for _, change := range []func(string) string{asRecorded, replacing(`{"seq":5,`, `{"seq":6,`), func(string) string { return "" }} {
		dir, file := storeRun(t, change)
		live, err := json.MarshalIndent(artifacts.Dir(dir).Report(specs), "", "  ")
		if err != nil {
			t.Fatal(err)
		}
		// Each of these names the one file.
		if _, err := Check(t.Context(), StoredOptions{Paths: []string{dir, filepath.Dir(file), file}, Artifacts: dir}, io.Discard); err != nil {
			t.Fatal(err)
		}
		checked, err := os.ReadFile(filepath.Join(dir, report.JSONFile))
		if err != nil || !bytes.Equal(bytes.TrimSpace(checked), live) {
			t.Errorf("%v: the check wrote\n%s\nand the run\n%s", err, checked, live)
		}
		for _, name := range []string{report.JUnitFile, report.HTMLFile} {
			if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestCheckHasNoVerdictOnARunThatHadNone(t *testing.T) {
	for want, spoil := range map[string]func(*report.Report) *report.Report{
		"the run was cut short": func(rep *report.Report) *report.Report {
			rep.AddProblem(errors.New("the run was cut short"))
			return rep
		},
		"its history is gone": func(*report.Report) *report.Report {
			return report.New([]report.Spec{report.Unjudged(storedID, storedSpec, ""), report.Unjudged("ports.conflict-rules", "pairs", "")})
		},
	} {
		dir, _ := storeRun(t, asRecorded)
		artifacts.Dir(dir).Write(spoil(report.New(nil)))
		var out strings.Builder
		if code, err := Check(t.Context(), StoredOptions{Paths: []string{dir}}, &out); err != nil || code != report.ExitNoVerdict || !strings.Contains(out.String(), want) {
			t.Errorf("exit %d, %v; want exit 3 and %q in:\n%s", code, err, want, &out)
		}
	}
}

package run

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/existing"
	"github.com/podproof/podproof/internal/provision"
)

// twoSpecs is the artifacts folder of a run that passed, and its two histories.
type twoSpecs struct {
	t                  *testing.T
	dir, first, second string
}

func (r twoSpecs) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func storeTwoSpecs(t *testing.T, command string) twoSpecs {
	t.Helper()
	r := twoSpecs{t: t}
	r.dir, r.first = storeRun(t, asRecorded)
	zipped, err := os.ReadFile("testdata/other-spec.jsonl.gz")
	r.must(err)
	unzipped, err := gzip.NewReader(bytes.NewReader(zipped))
	r.must(err)
	content, err := io.ReadAll(unzipped)
	r.must(err)
	h, err := history.Read(bytes.NewReader(content))
	r.must(err)
	dir := artifacts.Dir(r.dir)
	r.second = dir.Path(report.HistoryPath(h.Guarantee, h.Name()))
	r.must(errors.Join(os.WriteFile(r.second, content, 0o644), os.WriteFile(dir.Path(report.LogFile), nil, 0o644)))
	rep := report.New([]report.Spec{dir.Judge(storedID, storedSpec), dir.Judge(h.Guarantee, h.Name())})
	rep.Command = command
	dir.Write(rep)
	return r
}

func (r twoSpecs) copy(from, to string) {
	content, err := os.ReadFile(from)
	r.must(errors.Join(err, os.WriteFile(to, content, 0o644)))
}

func (r twoSpecs) zip(file string) {
	content, err := os.ReadFile(file)
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, writeErr := w.Write(content)
	r.must(errors.Join(err, writeErr, w.Close()))
	r.must(errors.Join(os.WriteFile(file+".gz", zipped.Bytes(), 0o644), os.Remove(file)))
}

// eachCommand judges the folder in every way that there is.
func (r twoSpecs) eachCommand(strict bool, expect func(how string, code int, said string)) {
	for how, judge := range map[string]func(io.Writer) (int, error){
		"check": func(out io.Writer) (int, error) {
			return Check(r.t.Context(), StoredOptions{Paths: []string{r.dir}, Strict: strict}, out)
		},
		"check of the history folder": func(out io.Writer) (int, error) {
			return Check(r.t.Context(), StoredOptions{Paths: []string{filepath.Dir(r.first)}, Strict: strict}, out)
		},
		"report": func(out io.Writer) (int, error) {
			return Merge(r.t.Context(), StoredOptions{Paths: []string{r.dir}, Strict: strict, Artifacts: r.t.TempDir()}, out)
		},
	} {
		var out strings.Builder
		code, err := judge(&out)
		if err != nil {
			r.t.Errorf("%s: %v", how, err)
		}
		expect(how, code, out.String())
	}
}

func TestNoGuaranteeVanishesFromAStoredRun(t *testing.T) {
	const missing, unlisted = "its history is gone", "report.json does not list"
	for name, test := range map[string]struct {
		change func(twoSpecs)
		code   int
		says   string
	}{
		"as it was":          {func(twoSpecs) {}, 0, "2 known-bug"},
		"zipped":             {func(r twoSpecs) { r.zip(r.first); r.zip(r.second) }, 0, "2 known-bug"},
		"overwritten":        {func(r twoSpecs) { r.copy(r.first, r.second) }, 3, "holds the history of " + storedID},
		"deleted":            {func(r twoSpecs) { r.must(os.Remove(r.second)) }, 3, missing},
		"renamed":            {func(r twoSpecs) { r.must(os.Rename(r.second, r.second+".old.jsonl")) }, 3, unlisted},
		"duplicated":         {func(r twoSpecs) { r.copy(r.first, r.first+".copy.jsonl") }, 3, unlisted},
		"beside its gzip":    {func(r twoSpecs) { r.copy(r.first, r.first+".gz") }, 3, unlisted},
		"made into a folder": {func(r twoSpecs) { r.must(errors.Join(os.Remove(r.second), os.Mkdir(r.second, 0o755))) }, 3, missing},
		"dropped from the report": {func(r twoSpecs) {
			artifacts.Dir(r.dir).Write(report.New([]report.Spec{artifacts.Dir(r.dir).Judge(storedID, storedSpec)}))
		}, 3, unlisted},
	} {
		t.Run(name, func(t *testing.T) {
			r := storeTwoSpecs(t, "")
			test.change(r)
			r.eachCommand(false, func(how string, code int, said string) {
				if code != test.code || !strings.Contains(said, test.says) {
					t.Errorf("%s: exit %d; want exit %d and %q in:\n%s", how, code, test.code, test.says, said)
				}
			})
		})
	}
}

func TestCheckNeedsNoReportToMissASpec(t *testing.T) {
	r := storeTwoSpecs(t, "")
	r.must(os.Remove(filepath.Join(r.dir, report.JSONFile)))
	r.copy(r.first, r.second)
	for path, want := range map[string]string{r.dir: "has e2e.log and no report.json", r.second: "holds the history of " + storedID} {
		var out strings.Builder
		if code, err := Check(t.Context(), StoredOptions{Paths: []string{path}}, &out); err != nil || code != report.ExitNoVerdict || !strings.Contains(out.String(), want) {
			t.Errorf("exit %d, %v; want exit 3 and %q in:\n%s", code, err, want, &out)
		}
	}
}

func TestAgainTestsWhatTheRunTested(t *testing.T) {
	o := Options{Options: provision.Options{Kubelet: "Jo's builds/kubelet", FeatureGates: "A=true,B=false"}}
	rebooting := Options{Options: provision.Options{Existing: existing.Options{Kubeconfig: "mine", RebootCommand: "reset --password secret"}}}
	for command, want := range map[string]string{
		o.CommandLine("run"):         o.CommandLine("run") + " --focus " + storedID,
		rebooting.CommandLine("run"): `--kubeconfig mine --reboot-command "$REBOOT_COMMAND" --focus ` + storedID,
		"":                           "not on record",
		"podproof run; echo other":   "not on record",
	} {
		r := storeTwoSpecs(t, command)
		expect := func(how string, _ int, said string) {
			if !strings.Contains(said, want) || strings.Contains(said, "secret") || strings.Contains(said, "echo") {
				t.Errorf("%s of a run of %q does not say %q:\n%s", how, command, want, said)
			}
		}
		r.eachCommand(true, expect)
		var out strings.Builder
		code, err := Check(t.Context(), StoredOptions{Paths: []string{r.first}, Strict: true}, &out)
		r.must(err)
		expect("check of one file", code, out.String())
	}
}

func TestAShardThatIsCheckedInPlaceStaysAShard(t *testing.T) {
	first, _ := storedShards(t, func(*report.Report) {})
	if _, err := Check(t.Context(), StoredOptions{Paths: []string{first}, Artifacts: first}, io.Discard); err != nil {
		t.Fatal(err)
	}
	if _, err := Merge(t.Context(), StoredOptions{Paths: []string{first}, Artifacts: t.TempDir()}, io.Discard); err == nil || !strings.Contains(err.Error(), "shard 2/2 is missing") {
		t.Errorf("got %v", err)
	}
}

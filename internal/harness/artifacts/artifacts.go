// Package artifacts is the folder that a run writes: it clears it, judges the
// histories in it, and writes the reports.
package artifacts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/framework/report/page"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// Dir is the path of an artifacts folder.
type Dir string

// Default returns the folder for a user who named none.
func Default() string {
	return cmp.Or(os.Getenv("ARTIFACTS"), "_artifacts")
}

// Make makes the folder if need be, checks that it can be written to, and
// returns it by its absolute path.
func Make(path string) (Dir, error) {
	dir, err := filepath.Abs(path)
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	var probe *os.File
	if err == nil {
		probe, err = os.CreateTemp(dir, ".probe")
	}
	if err != nil {
		return "", fmt.Errorf("cannot write to %s: %w", path, err)
	}
	return Dir(dir), errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// Path returns the path of something in the folder.
func (d Dir) Path(name ...string) string {
	return filepath.Join(string(d), filepath.Join(name...))
}

// History returns the path of a spec's history.
func (d Dir) History(l testbed.Listing) string {
	return d.Path(report.HistoryPath(l.Guarantee.ID, l.Name()))
}

// Logs returns the folder of a spec's node logs.
func (d Dir) Logs(l testbed.Listing) string {
	return d.Path(report.LogsDir, report.FileName(l.Guarantee.ID, l.Name()))
}

// countersDir has, for each spec, a byte for each block of a kubelet with coverage.
const countersDir = "coverage"

// Counters returns the path of a spec's counters.
func (d Dir) Counters(l testbed.Listing) string {
	return d.Path(countersDir, report.FileName(l.Guarantee.ID, l.Name())+".counters")
}

// Clear removes what an earlier run wrote, and nothing else, so that none of it
// can pass for this run's.
func (d Dir) Clear() error {
	return d.remove(true, report.JSONFile, report.JUnitFile, report.HTMLFile, report.MarkdownFile, report.ConformanceFile, report.UpgradeFile, report.LogFile,
		report.HistoryPath("*", "*"), report.HistoryPath("*", "*")+report.Zipped, report.LogsDir+"/*/*.log", report.ContainerLogsDir+"/*/*.log", countersDir+"/*.counters")
}

// ClearFindings removes what an earlier exploration wrote. Other runs leave it: they may be trying its scenarios.
func (d Dir) ClearFindings() error {
	return d.remove(true, report.ExploreFile, report.FindingsDir+"/*.yaml", report.FindingsDir+"/*.md")
}

// Forget removes what some specs wrote.
func (d Dir) Forget(specs []testbed.Listing) (errs error) {
	for _, l := range specs {
		file := report.HistoryPath(l.Guarantee.ID, l.Name())
		errs = errors.Join(errs, d.remove(false, file, file+report.Zipped, report.LogsDir+"/"+report.FileName(l.Guarantee.ID, l.Name())+"/*.log",
			countersDir+"/"+filepath.Base(d.Counters(l))))
	}
	return errs
}

func (d Dir) remove(all bool, patterns ...string) error {
	var errs error
	for _, pattern := range patterns {
		old, err := fs.Glob(os.DirFS(string(d)), pattern)
		errs = errors.Join(errs, err)
		for _, name := range old {
			errs = errors.Join(errs, os.Remove(d.Path(name)))
			// The folders that held it go too, once they are empty. Unless all is being
			// cleared, those at the top stay, since a spec that is running may be about to write in one.
			for dir := filepath.Dir(name); dir != "." && (all || filepath.Dir(dir) != "."); dir = filepath.Dir(dir) {
				_ = os.Remove(d.Path(dir))
			}
		}
	}
	if errs != nil {
		return fmt.Errorf("clearing the earlier run's artifacts: %w", errs)
	}
	return nil
}

// CleanUpFailures returns what the specs could not put back.
func (d Dir) CleanUpFailures(specs []testbed.Listing) (errs error) {
	for _, l := range specs {
		if why, err := os.ReadFile(filepath.Join(d.Logs(l), report.CleanUpLog)); err == nil {
			errs = errors.Join(errs, fmt.Errorf("%s could not put the cluster back: %s", l.Text(), command.Tail(string(why))))
		}
	}
	return errs
}

// Judge returns what came of a spec, named as in a report.
func (d Dir) Judge(id, name string) report.Spec {
	file := report.HistoryPath(id, name)
	spec, err := JudgeFile(d.Path(file), file)
	if errors.Is(err, fs.ErrNotExist) {
		spec, err = JudgeFile(d.Path(file+report.Zipped), file+report.Zipped)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return report.Unjudged(id, name, "it did not run")
	case err != nil:
		return report.Unjudged(id, name, err.Error())
	}
	return spec.As(id, name)
}

// Skipped reports whether a spec did not apply for a reason other than the release or an optional feature.
func (d Dir) Skipped(l testbed.Listing) bool {
	h, err := history.ReadFile(d.History(l))
	return err == nil && h.End.NotApplicable != "" && !l.Excused(h)
}

// Report judges the specs.
func (d Dir) Report(listings []testbed.Listing) *report.Report {
	specs := make([]report.Spec, len(listings))
	for i, l := range listings {
		specs[i] = d.Judge(l.Guarantee.ID, l.Name())
	}
	return report.New(specs)
}

// Write writes every report. A failure becomes one of the run's problems, so
// that it cannot exit 0.
func (d Dir) Write(rep *report.Report) {
	if err := errors.Join(rep.Write(string(d)), page.Write(d.Path(report.HTMLFile), rep, string(d))); err != nil {
		rep.AddProblem(fmt.Errorf("the reports could not be written: %w", err))
	}
}

// JudgeFile is the one way from a history's file to its verdicts, for a live
// run and for a check alike. The report calls the file name. It fails only if
// the file cannot be opened.
func JudgeFile(path, name string) (report.Spec, error) {
	file, err := os.Open(path)
	if err != nil {
		return report.Spec{}, err
	}
	defer func() { _ = file.Close() }()
	spec := report.JudgeStream(file, name)
	logs := filepath.Join(filepath.Dir(filepath.Dir(path)), report.LogsDir, strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), report.Zipped), ".jsonl"))
	for _, node := range spec.Nodes {
		if journal, err := os.ReadFile(filepath.Join(logs, filepath.Base(node)+".log")); err == nil {
			spec.AddKubeletLog(string(journal))
		}
	}
	return spec, nil
}

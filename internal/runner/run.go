package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/framework/report/page"
	"github.com/podproof/podproof/internal/progress"
)

// Run does `podproof run` and returns its exit code. Once the options have
// passed, it writes a report whatever else happens.
func Run(ctx context.Context, o Options, out io.Writer) (int, error) {
	s, err := newSession(ctx, o)
	if err != nil {
		return 0, err
	}
	if err := s.clearArtifacts(); err != nil {
		return 0, err
	}
	rep, err := s.run(ctx, s.specs, out)
	if err != nil {
		return 0, err
	}
	return rep.ExitCode(), nil
}

// run runs some of the job's specs, and reports on all of them.
func (s *session) run(ctx context.Context, specs []framework.Listing, out io.Writer) (*report.Report, error) {
	logFile, err := s.openLog(out)
	if err != nil {
		return nil, err
	}
	defer func() { _ = logFile.Close() }()
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, fmt.Errorf("--timeout %s ran out", s.Timeout))
	defer cancel()

	var problem error
	if len(specs) > 0 {
		problem = s.execute(ctx, &suiteRun{specs: specs, artifacts: s.artifacts, procs: s.Procs, log: s.log, output: logFile})
	}
	if errors.As(problem, &UsageError{}) {
		return nil, problem
	}
	if ctx.Err() != nil {
		problem = fmt.Errorf("the run was cut short: %w", context.Cause(ctx))
	}
	rep := (&suiteRun{specs: s.specs, artifacts: s.artifacts}).report()
	if problem != nil {
		rep.Problems = append(rep.Problems, problem.Error())
	}
	rep.Strict, rep.NodeImage = s.Strict, s.image
	rep.Problems = append(rep.Problems, s.missingFromProfile(rep)...)
	writeReports(rep, s.artifacts)
	_, _ = fmt.Fprintf(io.MultiWriter(out, logFile), "\n%sReports and histories: %s\n", rep.Summary(s.Artifacts), s.Artifacts)
	return rep, nil
}

// writeReports writes every report into dir. A failure becomes one of the
// run's problems, so that it cannot exit 0.
func writeReports(rep *report.Report, dir string) {
	if err := errors.Join(rep.Write(dir), page.Write(filepath.Join(dir, report.HTMLFile), rep, dir)); err != nil {
		rep.Problems = append(rep.Problems, "the reports could not be written: "+err.Error())
	}
}

// openLog sends progress to out and to the log file, which the caller closes.
func (s *session) openLog(out io.Writer) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(s.artifacts, report.LogFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	s.log = progress.New(io.MultiWriter(out, file))
	return file, err
}

// execute sets up, runs the suite and tears down.
func (s *session) execute(ctx context.Context, suite *suiteRun) error {
	defer s.tearDown(context.WithoutCancel(ctx))
	if err := s.setUp(ctx); err != nil {
		s.saveLogs(ctx)
		return fmt.Errorf("set-up failed: %w", err)
	}
	err := suite.run(ctx, s.cluster, s.target())
	if rep := suite.report(); err != nil || rep.Count(guarantee.Violated)+rep.Count(guarantee.Inconclusive) > 0 {
		s.saveLogs(ctx)
	}
	return err
}

// clearArtifacts removes what an earlier run wrote, and nothing else, so that
// none of it can pass for this run's.
func (j *job) clearArtifacts() error {
	var errs error
	for _, pattern := range []string{
		report.JSONFile, report.JUnitFile, report.HTMLFile, report.LogFile, report.HistoryPath("*", "*"), report.LogsDir + "/*/*.log",
	} {
		old, err := fs.Glob(os.DirFS(j.artifacts), pattern)
		errs = errors.Join(errs, err)
		for _, name := range old {
			errs = errors.Join(errs, os.Remove(filepath.Join(j.artifacts, name)))
			// The folders that held it go too, once they are empty.
			for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
				_ = os.Remove(filepath.Join(j.artifacts, dir))
			}
		}
	}
	if errs != nil {
		return fmt.Errorf("clearing the earlier run's artifacts: %w", errs)
	}
	return nil
}

// missingFromProfile names the guarantees that a profile the user named
// requires, and that the selection left out.
func (j *job) missingFromProfile(rep *report.Report) []string {
	var missing []string
	for _, e := range guarantee.All() {
		if j.Profile != "" && j.profile.Requires(e) && !slices.ContainsFunc(rep.Guarantees, func(r report.Entry) bool { return r.ID == e.ID }) {
			missing = append(missing, e.ID)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("profile %s requires guarantees that did not run: %s", j.profile, strings.Join(missing, ", "))}
}

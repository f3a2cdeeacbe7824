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

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/cache"
	"github.com/podproof/podproof/internal/cluster"
	"github.com/podproof/podproof/internal/progress"
)

// Run does `podproof run` and returns its exit code. Once the options have
// passed, it writes a report whatever else happens.
func Run(ctx context.Context, o Options, out io.Writer) (int, error) {
	j, err := newJob(o)
	if err != nil {
		return 0, err
	}
	store, err := cache.Default()
	if err != nil {
		return 0, err
	}
	s := &session{job: j, store: store}
	if j.Reuse {
		if s.kept, err = cluster.Newest(store); err != nil {
			return 0, Usage(fmt.Errorf("--reuse: %w", err))
		}
	}
	logFile, err := j.resetArtifacts()
	if err != nil {
		return 0, err
	}
	defer func() { _ = logFile.Close() }()
	s.log = progress.New(io.MultiWriter(out, logFile))

	ctx, cancel := context.WithTimeoutCause(ctx, j.Timeout, fmt.Errorf("--timeout %s ran out", j.Timeout))
	defer cancel()
	rep, problem := s.execute(ctx, logFile)
	if ctx.Err() != nil {
		problem = fmt.Errorf("the run was cut short: %w", context.Cause(ctx))
	}
	if problem != nil {
		rep.Problems = append(rep.Problems, problem.Error())
	}
	rep.Strict, rep.NodeImage = j.Strict, s.image
	rep.Problems = append(rep.Problems, j.missingFromProfile(rep)...)
	if err := rep.Write(j.artifacts); err != nil {
		rep.Problems = append(rep.Problems, "the reports could not be written: "+err.Error())
	}
	_, _ = fmt.Fprintf(io.MultiWriter(out, logFile), "\n%sReports and histories: %s\n", rep.Summary(j.Artifacts), j.Artifacts)
	return rep.ExitCode(), nil
}

// execute sets up, runs the specs and tears down. It always returns a report.
func (s *session) execute(ctx context.Context, logFile *os.File) (*report.Report, error) {
	suite := suiteRun{specs: s.specs, artifacts: s.artifacts, procs: s.Procs, log: s.log, output: logFile}
	problem := s.setUp(ctx)
	if problem == nil {
		problem = suite.run(ctx, s.cluster, s.target())
	} else {
		problem = fmt.Errorf("set-up failed: %w", problem)
	}
	rep := suite.report()
	if failed := rep.Count(guarantee.Violated) + rep.Count(guarantee.Inconclusive); problem != nil || failed > 0 {
		s.saveLogs(ctx)
	}
	s.tearDown(context.WithoutCancel(ctx))
	return rep, problem
}

// resetArtifacts removes what an earlier run wrote, and nothing else, so that
// none of it can pass for this run's. It returns the new log.
func (j *job) resetArtifacts() (*os.File, error) {
	var errs error
	for _, pattern := range []string{
		report.JSONFile, report.JUnitFile, report.HistoryPath("*", "*"), report.LogsDir + "/*/*.log",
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
		return nil, fmt.Errorf("clearing the earlier run's artifacts: %w", errs)
	}
	return os.OpenFile(filepath.Join(j.artifacts, report.LogFile), os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_APPEND, 0o644)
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

package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/cli/bundle"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// venue is a cluster for a run: one that podproof makes, or one that it borrows.
type venue interface {
	// plan says what the run would touch.
	plan() (string, error)
	setUp(ctx context.Context, log *progress.Log) (stage, error)
	// saveLogs keeps the evidence before the cluster goes.
	saveLogs(ctx context.Context)
	// tearDown follows setUp, whatever came of it.
	tearDown(ctx context.Context) error
}

// stage is a cluster that is ready for specs.
type stage struct {
	target testbed.Target
	// version is the control plane's.
	version string
	// nodeImage is that of a cluster that podproof made.
	nodeImage string
	// scratch is where the suite's own files go; empty means the system's place.
	scratch string
	// enter, if set, turns a command line into one that can reach the cluster.
	enter func(args ...string) []string
}

// Run does `podproof run` and returns its exit code. Once the options have
// passed, it writes a report whatever else happens.
func Run(ctx context.Context, o Options, out io.Writer) (int, error) {
	j, err := newJob(ctx, o)
	if err != nil {
		return 0, err
	}
	return j.do(ctx, out)
}

// do does a job on the cluster that its options name.
func (j *job) do(ctx context.Context, out io.Writer) (code int, err error) {
	var v venue
	if j.Existing.Given() {
		var loan *loan
		if loan, err = newLoan(ctx, j); err == nil {
			defer loan.connection.Close()
			v = loan
		}
	} else {
		v, err = newSession(j)
	}
	switch {
	case err != nil:
		return 0, err
	case j.RerunFailed && len(j.toRun) == 0:
		word, why := j.earlier.Conclusion()
		_, _ = fmt.Fprintf(out, "No selected spec failed in the earlier run, so its verdict stands: %s. %s\n", word, why)
		return j.earlier.ExitCode(), nil
	case j.DryRun:
		plan, err := v.plan()
		if problem := j.coverage(); problem != nil && err == nil {
			plan += fmt.Sprintf("\nIt would have no verdict: %v\n", problem)
		}
		_, _ = io.WriteString(out, plan)
		return report.ExitOK, err
	case j.RerunFailed:
		_, _ = fmt.Fprintf(out, "%d of the earlier run's %d specs are to be repeated.\n", len(j.toRun), len(j.specs))
	default:
		if err := j.dir.Clear(); err != nil {
			return 0, err
		}
	}
	rep, err := j.run(ctx, v, out)
	if err != nil {
		return 0, err
	}
	return rep.ExitCode(), nil
}

// run runs j.toRun, and reports on j.specs.
func (j *job) run(ctx context.Context, v venue, out io.Writer) (*report.Report, error) {
	logFile, err := os.OpenFile(j.dir.Path(report.LogFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer func() { _ = logFile.Close() }()
	logged := io.MultiWriter(out, logFile)
	ctx, cancel := context.WithTimeoutCause(ctx, j.Timeout, fmt.Errorf("--timeout %s ran out", j.Timeout))
	defer cancel()

	var used stage
	var problem error
	if len(j.toRun) > 0 {
		used, problem = j.execute(ctx, v, progress.New(logged).OnTerminal(out), logFile)
	}
	if errors.As(problem, &UsageError{}) {
		return nil, problem
	}
	rep := j.report(used, problem)
	var findings bundle.Findings
	if j.certifies() {
		rep.Product = cmp.Or(j.Product, used.nodeImage, "unnamed")
		findings = bundle.Judge(j.dir, used.target.Names(), len(rep.Problems) > 0)
		if findings.Profile.Result == bundle.Partial && rep.ExitCode() == report.ExitOK {
			rep.AddProblem(errors.New("the result is partial; " + report.ConformanceFile + " lists the skips that have no excuse"))
		}
	}
	if j.preface != nil {
		_, _ = io.WriteString(logged, j.preface(rep))
	}
	j.dir.Write(rep)
	_, _ = fmt.Fprintf(logged, "\n%sReports and histories: %s\n", rep.Summary(j.Artifacts), j.Artifacts)
	if !j.certifies() {
		return rep, nil
	}
	if err := bundle.Write(j.dir, rep, findings); err != nil {
		return nil, fmt.Errorf("writing the bundle: %w", err)
	}
	_, _ = fmt.Fprintf(out, "Profile node: %s, with power cuts: %s. `podproof verify` checks that folder.\n", findings.Profile.Result, findings.PowerCut)
	return rep, nil
}

// execute sets up, runs the suite and tears down.
func (j *job) execute(ctx context.Context, v venue, log *progress.Log, output *os.File) (used stage, err error) {
	defer func() {
		if j.cutShort = ctx.Err() != nil; j.cutShort {
			err = errors.Join(fmt.Errorf("the run was cut short: %w", context.Cause(ctx)), j.dir.CleanUpFailures(j.toRun))
		}
		err = errors.Join(err, v.tearDown(context.WithoutCancel(ctx)))
	}()
	if used, err = v.setUp(ctx, log); err != nil {
		v.saveLogs(ctx)
		return stage{}, fmt.Errorf("set-up failed: %w", err)
	}
	used.target.Shuffle = j.Shuffle
	if used.target.EachNode = j.certifies(); used.target.EachNode {
		j.specs = testbed.OnEachNode(j.specs, used.target.Names())
		j.toRun = j.specs
	}
	if err := j.dir.Forget(j.toRun); err != nil {
		return used, err
	}
	j.repeated = j.RerunFailed
	failed, err := j.work(ctx, used, log, output)
	if failed || err != nil {
		v.saveLogs(ctx)
	}
	return used, err
}

func (j *job) runSuite(ctx context.Context, on stage, log *progress.Log, output *os.File) (failed bool, err error) {
	suite := &suiteRun{specs: j.toRun, dir: j.dir, procs: j.Procs, log: log, output: output, progress: j.Progress}
	err = suite.run(ctx, on)
	return suite.failed(), err
}

func (j *job) report(used stage, problem error) *report.Report {
	rep := j.dir.Report(j.specs)
	rep.AddProblem(problem)
	rep.Strict, rep.Profile, rep.NodeImage, rep.Shard, rep.Command = j.Strict, j.Profile, used.nodeImage, j.shard, j.command()
	for _, l := range j.toRun {
		if j.repeated {
			rep.Repeated = append(rep.Repeated, l.Text())
		}
	}
	for _, l := range j.specs {
		if j.requires(l) && j.dir.Skipped(l) {
			j.uncovered = append(j.uncovered, l.Guarantee.ID)
		}
	}
	rep.AddProblem(j.coverage())
	if j.baseline != nil {
		rep.CompareWith(j.baseline)
	}
	return rep
}

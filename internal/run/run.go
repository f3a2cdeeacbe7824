package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/provision"
	"github.com/podproof/podproof/internal/run/bundle"
)

// Run does `podproof run` and returns its exit code. Once the options have
// passed, it writes a report whatever else happens.
func Run(ctx context.Context, o Options, out io.Writer) (int, error) {
	j, err := New(ctx, o)
	if err != nil {
		return 0, err
	}
	return j.Do(ctx, out)
}

// Do does the job on the cluster that its options name, and returns the exit code.
func (j *Job) Do(ctx context.Context, out io.Writer) (int, error) {
	provider, err := j.Request.Provider(ctx)
	if err != nil {
		return 0, err
	}
	defer provider.Close()
	_, _ = io.WriteString(out, j.notice)
	switch {
	case j.RerunFailed && len(j.ToRun) == 0:
		word, why := j.earlier.Conclusion()
		_, _ = fmt.Fprintf(out, "No selected spec failed in the earlier run, so its verdict stands: %s. %s\n", word, why)
		return j.earlier.ExitCode(), nil
	case j.DryRun:
		plan, withheld, err := provider.Plan()
		if problem := j.coverage(withheld); problem != nil && err == nil {
			plan += fmt.Sprintf("\nIt would have no verdict: %v\n", problem)
		}
		_, _ = io.WriteString(out, plan)
		return report.ExitOK, err
	case j.RerunFailed:
		_, _ = fmt.Fprintf(out, "Repeating %d of the earlier run's %s.\n", len(j.ToRun), english.Plural(len(j.Specs), "spec", ""))
	default:
		if err := j.Dir.Clear(); err != nil {
			return 0, err
		}
	}
	rep, err := j.RunOn(ctx, provider, out)
	if err != nil {
		return 0, err
	}
	return rep.ExitCode(), nil
}

// RunOn runs j.ToRun, and reports on j.Specs.
func (j *Job) RunOn(ctx context.Context, provider provision.ClusterProvider, out io.Writer) (*report.Report, error) {
	logFile, err := os.OpenFile(j.Dir.Path(report.LogFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer func() { _ = logFile.Close() }()
	logged := j.Secrets.Writer(io.MultiWriter(out, logFile))
	ctx, cancel := context.WithTimeoutCause(ctx, j.Timeout, fmt.Errorf("--timeout %s ran out", j.Timeout))
	defer cancel()

	var used provision.ReadyCluster
	var problem error
	if len(j.ToRun) > 0 {
		used, problem = j.execute(ctx, provider, progress.New(logged).OnTerminal(out), j.Secrets.Writer(logFile))
	}
	if usage.Is(problem) {
		return nil, problem
	}
	rep := j.report(used, problem)
	var findings bundle.Findings
	if j.certifies() {
		rep.Product = cmp.Or(j.Product, used.NodeImage, "unnamed")
		findings = bundle.Judge(j.Dir, guarantee.Profile(j.Profile).Version(), used.Target.Names(), len(rep.Problems) > 0)
		if findings.Profile.Result == bundle.Partial && rep.ExitCode() == report.ExitOK {
			rep.AddProblem(errors.New("the result is partial; " + report.ConformanceFile + " lists the skips that have no excuse"))
		}
	}
	if j.Preface != nil {
		_, _ = io.WriteString(logged, j.Preface(rep))
	}
	j.Dir.Write(rep)
	_, _ = fmt.Fprintf(logged, "\n%sReports and histories: %s\n", rep.Summary(j.Artifacts), j.Artifacts)
	if !j.certifies() {
		return rep, nil
	}
	if err := bundle.Write(j.Dir, rep, findings); err != nil {
		return nil, fmt.Errorf("writing the bundle: %w", err)
	}
	_, _ = fmt.Fprintf(out, "Profile node: %s, at version %d, with power cuts: %s. `podproof verify` checks that folder.\n",
		findings.Profile.Result, findings.Profile.Version, findings.PowerCut)
	return rep, nil
}

// execute sets up, runs the suite and tears down.
func (j *Job) execute(ctx context.Context, provider provision.ClusterProvider, log *progress.Log, output io.Writer) (used provision.ReadyCluster, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer func() {
		if ctx.Err() != nil {
			err = errors.Join(fmt.Errorf("the run was cut short: %w", context.Cause(ctx)), j.Dir.CleanUpFailures(j.ToRun))
		}
		err = errors.Join(err, provider.TearDown(ctx))
	}()
	logs := j.Dir.Path(report.LogsDir, "cluster")
	if used, err = provider.SetUp(ctx, log); err != nil {
		provider.SaveLogs(ctx, logs)
		return provision.ReadyCluster{}, fmt.Errorf("set-up failed: %w", err)
	}
	used.Target.Shuffle, used.Target.Secrets, used.Target.First = j.Shuffle, j.Secrets, j.first
	if used.Target.EachNode = j.certifies(); used.Target.EachNode {
		j.Specs = testbed.OnEachNode(j.Specs, used.Target.Names())
		j.ToRun = j.Specs
	}
	if err := j.Dir.Forget(j.ToRun); err != nil {
		return used, err
	}
	if j.RerunFailed {
		j.repeated = textsOf(j.ToRun)
	}
	if j.FailFast {
		j.onViolation = func(spec string) {
			provider.SaveLogs(ctx, logs) // A run that is cut short does not wait for them.
			stop(fmt.Errorf("--fail-fast stopped it at %s", spec))
		}
	}
	failed, err := j.Work(ctx, used, log, output)
	if failed || err != nil {
		provider.SaveLogs(ctx, logs)
	}
	return used, err
}

// RunSuite is the usual Work.
func (j *Job) RunSuite(ctx context.Context, on provision.ReadyCluster, log *progress.Log, output io.Writer) (failed bool, err error) {
	suite := &Suite{Specs: j.ToRun, Dir: j.Dir, Procs: j.Procs, Log: log, Output: output, Progress: j.Progress, Strict: j.Strict, OnViolation: j.onViolation}
	err = suite.Run(ctx, on)
	return suite.failed(), err
}

// Alone runs some specs on a cluster that is set up already, and adds to a folder's log.
func Alone(ctx context.Context, on provision.ReadyCluster, specs []testbed.Listing, dir artifacts.Dir, log *progress.Log) error {
	logFile, err := os.OpenFile(dir.Path(report.LogFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = logFile.Close() }()
	return (&Suite{Specs: specs, Dir: dir, Log: log, Output: logFile}).Run(ctx, on)
}

func (j *Job) report(used provision.ReadyCluster, problem error) *report.Report {
	rep := j.Dir.Report(j.Specs)
	rep.AddProblem(problem)
	if rep.Focused = j.narrows() || j.OnlyRelevant; used.Covered != nil {
		rep.Coverage = j.coverageOf(used.Covered, rep)
	}
	rep.Strict, rep.NodeImage, rep.Shard, rep.Command = j.Strict, used.NodeImage, j.shard, j.CommandLine(j.Words...)
	if rep.Repeated = j.repeated; j.Profile != "" {
		profile := guarantee.Profile(j.Profile)
		rep.Profile, rep.ProfileVersion = string(profile.Base()), profile.Version()
	}
	rep.AddProblem(j.coverage(slices.DeleteFunc(slices.Clone(j.Specs), func(l testbed.Listing) bool { return j.Profile == "" || !j.Dir.Skipped(l) })))
	if j.baseline != nil {
		rep.CompareWith(j.baseline)
	}
	return rep
}

package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/cluster"
	"github.com/podproof/podproof/internal/command"
	"github.com/podproof/podproof/internal/progress"
)

// interruptGrace is how long interrupted specs get to put their nodes back.
const interruptGrace = 20 * time.Second

// suiteRun is one run of Ginkgo over some specs. Its processes write histories
// and nothing else; every verdict that is reported is judged from those files.
type suiteRun struct {
	specs     []framework.Listing
	artifacts string
	procs     int
	log       *progress.Log
	output    *os.File

	finished map[string]report.Spec
}

func (r *suiteRun) run(ctx context.Context, c *cluster.Cluster, target framework.Target) error {
	dir, err := os.MkdirTemp(c.Path(""), "suite-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	target.Artifacts = r.artifacts
	if r.procs == 0 {
		r.procs = len(target.Workers) + 1 // One for the specs that need no worker.
	}
	r.procs = min(r.procs, len(r.specs))
	args, err := r.ginkgoArgs(dir, target)
	if err != nil {
		return err
	}
	args = c.Engine.InNetwork(args...)
	cmd := command.New(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, r.output, r.output
	cmd.WaitDelay = interruptGrace

	r.log.Printf("Running %d specs, %d at a time; their output goes to %s", len(r.specs), r.procs, report.LogFile)
	return r.watch(cmd)
}

// ginkgoArgs prepares dir for a run. Ginkgo's parallel runner takes only a
// .test file, so this program is linked there under both of its other names.
func (r *suiteRun) ginkgoArgs(dir string, target framework.Target) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	described, err := json.Marshal(target)
	if err != nil {
		return nil, err
	}
	runner, suite, targetFile := filepath.Join(dir, ginkgoName), filepath.Join(dir, suiteName), filepath.Join(dir, "target.json")
	args := []string{runner, "-v", "--no-color", "--silence-skips", "--timeout=24h", "--randomize-all", fmt.Sprintf("--procs=%d", r.procs)}
	for _, l := range r.specs {
		// Ginkgo matches against the suite's name, the texts, and any tags after them.
		args = append(args, "--focus= "+regexp.QuoteMeta(text(l))+"( |$)")
	}
	args = append(args, suite, "--", "--"+framework.TargetFlag+"="+targetFile)
	return args, errors.Join(os.Symlink(self, runner), os.Symlink(self, suite), os.WriteFile(targetFile, described, 0o600))
}

// watch runs cmd, and announces each spec as its history ends.
func (r *suiteRun) watch(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			r.collect()
		case err := <-exited:
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // Specs that outstayed an interruption.
			r.collect()
			if err := r.cleanUpFailures(); err != nil {
				return err
			}
			if rep := r.report(); err != nil && rep.Count(guarantee.Violated)+rep.Count(guarantee.Inconclusive) == 0 {
				return fmt.Errorf("the suite failed outside any guarantee; see %s: %w", report.LogFile, err)
			}
			return nil
		}
	}
}

func (r *suiteRun) cleanUpFailures() (errs error) {
	for _, l := range r.specs {
		log := filepath.Join(r.artifacts, report.LogsDir, report.FileName(l.Guarantee.ID, l.Spec.Name), report.CleanUpLog)
		if why, err := os.ReadFile(log); err == nil {
			errs = errors.Join(errs, fmt.Errorf("%s could not put the cluster back: %s", text(l), command.Tail(string(why))))
		}
	}
	return errs
}

func (r *suiteRun) collect() {
	if r.finished == nil {
		r.finished = map[string]report.Spec{}
	}
	for _, l := range r.specs {
		file := report.HistoryPath(l.Guarantee.ID, l.Spec.Name)
		if _, done := r.finished[file]; done || !history.Ended(filepath.Join(r.artifacts, file)) {
			continue
		}
		spec := r.judge(l)
		r.finished[file] = spec
		r.log.Printf("%2d/%d  %-14s  %s (%.0fs)", len(r.finished), len(r.specs), spec.Result, text(l), spec.Seconds)
	}
}

func (r *suiteRun) judge(l framework.Listing) report.Spec {
	file := report.HistoryPath(l.Guarantee.ID, l.Spec.Name)
	if spec, done := r.finished[file]; done {
		return spec
	}
	spec, err := judgeFile(context.Background(), filepath.Join(r.artifacts, file), file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return report.Unjudged(l.Guarantee.ID, l.Spec.Name, "it did not run")
	case err != nil:
		return report.Unjudged(l.Guarantee.ID, l.Spec.Name, err.Error())
	}
	return spec
}

func (r *suiteRun) report() *report.Report {
	specs := make([]report.Spec, len(r.specs))
	for i, l := range r.specs {
		specs[i] = r.judge(l)
	}
	return report.New(specs)
}

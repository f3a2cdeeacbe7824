package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/artifacts"
	"github.com/podproof/podproof/internal/command"
	"github.com/podproof/podproof/internal/progress"
	"github.com/podproof/podproof/internal/testbed"
)

// interruptGrace is how long interrupted specs get to put their nodes back.
const interruptGrace = 20 * time.Second

// maxProcs bounds the default on a large cluster, where each process takes about 100 MB.
const maxProcs = 32

// suiteRun is one run of Ginkgo over some specs. Its processes write histories
// and nothing else; every verdict that is reported is judged from those files.
type suiteRun struct {
	specs    []testbed.Listing
	dir      artifacts.Dir
	procs    int
	log      *progress.Log
	output   *os.File
	progress func(spec string, result guarantee.Result, total int)

	finished map[string]bool
}

func (r *suiteRun) run(ctx context.Context, on stage) error {
	dir, err := os.MkdirTemp(on.scratch, "podproof-suite-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	on.target.Artifacts = string(r.dir)
	// One is for the specs that need no worker. Those that wait for one node in particular need more.
	procs := len(on.target.Workers) + 1
	if on.target.EachNode {
		procs = 3 * len(on.target.Workers)
	}
	r.procs = min(cmp.Or(r.procs, min(procs, maxProcs)), len(r.specs))
	args, err := r.ginkgoArgs(dir, on.target)
	if err != nil {
		return err
	}
	if on.enter != nil {
		args = on.enter(args...)
	}
	cmd := command.New(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, r.output, r.output
	cmd.WaitDelay = interruptGrace
	if _, err := cmd.StdinPipe(); err != nil { // See stopWithParent.
		return err
	}

	r.log.Printf("Running %d specs, %d at a time; their output goes to %s", len(r.specs), r.procs, report.LogFile)
	return r.watch(cmd)
}

// ginkgoArgs prepares dir for a run. Ginkgo's parallel runner takes only a
// .test file, so this program is linked there under both of its other names.
func (r *suiteRun) ginkgoArgs(dir string, target testbed.Target) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	described, err := json.Marshal(target)
	if err != nil {
		return nil, err
	}
	runner, suite, targetFile := filepath.Join(dir, ginkgoName), filepath.Join(dir, suiteName), filepath.Join(dir, targetName)
	args := []string{runner, "-v", "--no-color", "--silence-skips", "--timeout=24h", "--randomize-all", fmt.Sprintf("--procs=%d", r.procs)}
	for _, l := range r.specs {
		// Ginkgo matches against the suite's name, the texts, and any tags after them.
		if focus := "--focus= " + regexp.QuoteMeta(guarantee.Text(l.Guarantee.ID, l.Spec.Name)) + "( |@|$)"; !slices.Contains(args, focus) {
			args = append(args, focus)
		}
	}
	args = append(args, suite, "--", "--"+testbed.Flag+"="+targetFile)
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
			if err := r.dir.CleanUpFailures(r.specs); err != nil {
				return err
			}
			if err != nil && !r.failed() {
				return fmt.Errorf("the suite failed outside any guarantee; see %s: %w", report.LogFile, err)
			}
			return nil
		}
	}
}

func (r *suiteRun) collect() {
	if r.finished == nil {
		r.finished = map[string]bool{}
	}
	for _, l := range r.specs {
		if r.finished[l.Text()] || !history.Ended(r.dir.History(l)) {
			continue
		}
		r.finished[l.Text()] = true
		spec := r.dir.Judge(l.Guarantee.ID, l.Name())
		r.log.Printf("%2d/%d  %-14s  %s (%.0fs)", len(r.finished), len(r.specs), spec.Result, l.Text(), spec.Seconds)
		if r.progress != nil {
			r.progress(l.Text(), spec.Result, len(r.specs))
		}
	}
}

// failed reports whether Ginkgo had a spec to fail.
func (r *suiteRun) failed() bool {
	rep := r.dir.Report(r.specs)
	return rep.Count(guarantee.Violated)+rep.Count(guarantee.Inconclusive) > 0
}

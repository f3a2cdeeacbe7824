package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/witness"
)

const (
	// interruptGrace is how long interrupted specs get to put their nodes back.
	interruptGrace = 20 * time.Second
	// disposableGrace is how long they get to end their histories, if the cluster is about to go.
	disposableGrace = 4 * time.Second
)

// maxProcs bounds the default on a large cluster, where each process takes about 100 MB.
const maxProcs = 32

// suiteRun is one run of Ginkgo over some specs. Its processes write histories
// and nothing else; every verdict that is reported is judged from those files.
type suiteRun struct {
	specs    []testbed.Listing
	dir      artifacts.Dir
	procs    int
	log      *progress.Log
	output   io.Writer
	progress func(spec string, result guarantee.Result, total int)

	// finished holds the specs whose histories have ended, and began when the others were first seen running.
	finished map[string]report.Spec
	began    map[string]time.Time
}

func (r *suiteRun) run(ctx context.Context, on stage) error {
	// If it has to be compiled, that must not count against the first specs' waits.
	if _, err := witness.Binary(ctx, runtime.GOARCH); err != nil {
		return err
	}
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
	if cmd.WaitDelay = interruptGrace; on.target.Disposable {
		cmd.WaitDelay = disposableGrace
	}
	if _, err := cmd.StdinPipe(); err != nil { // See stopWithParent.
		return err
	}

	r.log.Printf("Running %d specs, %d at a time; their output goes to %s", len(r.specs), r.procs, report.LogFile)
	return r.watch(cmd, on.target.Names())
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

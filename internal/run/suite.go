package run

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

	"github.com/dustin/go-humanize/english"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/provision"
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

// Suite is one run of Ginkgo over some specs. Its processes write histories
// and nothing else; every verdict that is reported is judged from those files.
type Suite struct {
	Specs    []testbed.Listing
	Dir      artifacts.Dir
	Procs    int
	Log      *progress.Log
	Output   io.Writer
	Progress func(spec string, result guarantee.Result, total int)
	// OnViolation, if set, hears of the first spec that would make the run exit 1. Strict counts known bugs for that.
	OnViolation func(spec string)
	Strict      bool

	// finished holds the specs whose histories have ended, and began when the others were first seen running.
	finished map[string]report.Spec
	began    map[string]time.Time
}

// Run runs the specs to their end. A spec that fails is no error.
func (s *Suite) Run(ctx context.Context, on provision.ReadyCluster) error {
	// If it has to be compiled, that must not count against the first specs' waits.
	if _, err := witness.Binary(ctx, runtime.GOARCH); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(on.Scratch, "podproof-suite-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	on.Target.Artifacts = string(s.Dir)
	// One is for the specs that need no worker. Those that wait for one node in particular need more.
	procs := len(on.Target.Workers) + 1
	if on.Target.EachNode {
		procs = 3 * len(on.Target.Workers)
	}
	s.Procs = min(cmp.Or(s.Procs, min(procs, maxProcs)), len(s.Specs))
	args, err := s.ginkgoArgs(dir, on.Target)
	if err != nil {
		return err
	}
	if on.Enter != nil {
		args = on.Enter(args...)
	}
	cmd := command.New(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, s.Output, s.Output
	if cmd.WaitDelay = interruptGrace; on.Target.Disposable {
		cmd.WaitDelay = disposableGrace
	}
	if _, err := cmd.StdinPipe(); err != nil { // See stopWithParent.
		return err
	}

	s.Log.Printf("Running %s, %d at a time; the output goes to %s", english.Plural(len(s.Specs), "spec", ""), s.Procs, report.LogFile)
	return s.watch(cmd, on.Target.Names())
}

// ginkgoArgs prepares dir for a run. Ginkgo's parallel runner takes only a
// .test file, so this program is linked there under both of its other names.
func (s *Suite) ginkgoArgs(dir string, target testbed.Target) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	described, err := json.Marshal(target)
	if err != nil {
		return nil, err
	}
	runner, suite, targetFile := filepath.Join(dir, ginkgoName), filepath.Join(dir, suiteName), filepath.Join(dir, targetName)
	args := []string{runner, "-v", "--no-color", "--silence-skips", "--timeout=24h", "--randomize-all", fmt.Sprintf("--procs=%d", s.Procs)}
	for _, l := range s.Specs {
		// Ginkgo matches against the suite's name, the texts, and any tags after them.
		if focus := "--focus= " + regexp.QuoteMeta(guarantee.Text(l.Guarantee.ID, l.Spec.Name)) + "( |@|$)"; !slices.Contains(args, focus) {
			args = append(args, focus)
		}
	}
	args = append(args, suite, "--", "--"+testbed.Flag+"="+targetFile)
	return args, errors.Join(os.Symlink(self, runner), os.Symlink(self, suite), os.WriteFile(targetFile, described, 0o600))
}

// Package measure measures podproof itself: how fast it is, and how steady.
// It runs the program as a user would, and reads what that writes.
package measure

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/command"
)

// stopGrace is how long an interrupted run gets to remove its cluster.
const stopGrace = time.Minute

// errCrashed marks a run that ended by itself, and not as its report says.
var errCrashed = errors.New("the run crashed")

// outcome is what came of one `podproof run`.
type outcome struct {
	dir    string
	report *report.Report
	began  time.Time
	wall   time.Duration
	// cpu is that of podproof and of all that it started, but not of the cluster.
	cpu time.Duration
	// peakMiB is the memory of the largest of those processes.
	peakMiB int64
}

// run runs `podproof run` with its artifacts in dir. Any verdict is an outcome, and no error.
func run(ctx context.Context, dir string, out io.Writer, args ...string) (outcome, error) {
	self, err := os.Executable()
	if err != nil {
		return outcome{}, err
	}
	cmd := command.New(ctx, self, append([]string{"run", "--artifacts", dir}, args...)...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = out, os.Stderr, stopGrace
	// Without this a panic exits 2, as a bad flag does.
	cmd.Env = append(os.Environ(), "GOTRACEBACK=crash")
	forgetOwnPeak()
	o := outcome{dir: dir, began: time.Now()}
	err = cmd.Run()
	o.wall = time.Since(o.began)
	if exit, ok := errors.AsType[*exec.ExitError](err); ctx.Err() != nil || err != nil && (!ok || exit.ExitCode() == report.ExitUsage) {
		return o, fmt.Errorf("%s: %w", command.Line(cmd.Args...), errors.Join(context.Cause(ctx), err))
	}
	o.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		o.peakMiB = usage.Maxrss >> 10
	}
	o.report, err = reportFor(dir, cmd.ProcessState.ExitCode())
	return o, err
}

// reportFor reads the report of a run that exited with code.
func reportFor(dir string, code int) (*report.Report, error) {
	rep, err := report.ReadFile(filepath.Join(dir, report.JSONFile))
	if err == nil && rep.ExitCode() != code {
		err = fmt.Errorf("its report stands for %d", rep.ExitCode())
	}
	if err != nil {
		return rep, fmt.Errorf("%w with exit code %d: %w", errCrashed, code, err)
	}
	return rep, nil
}

// forgetOwnPeak keeps this process's peak memory out of a child's, which Linux begins at its parent's.
func forgetOwnPeak() {
	const resetPeak = "5"
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0o200) // Other systems have no such file.
}

package framework

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/harness/artifacts"
)

// cleanUpPhase orders the clean-up. Pods can only be removed by a working kubelet, and
// a kubelet should only be swapped once they are gone.
type cleanUpPhase int

const (
	endFaults cleanUpPhase = iota
	removeObjects
	removePods
	restoreNodes
	cleanUpPhases
)

func (r *Run) onCleanUp(phase cleanUpPhase, undo func(context.Context) error) {
	r.undo[phase] = append(r.undo[phase], undo)
}

// cleanUp ends the history of a spec that failed, saves the evidence, and then
// puts everything back. Nodes that cannot be put back are used no more.
func (r *Run) cleanUp(ctx context.Context) error {
	outcome := ginkgo.CurrentSpecReport()
	var errs error
	if !r.closed {
		if r.recorder == nil {
			r.record()
		}
		why := outcome.Failure.Message
		if outcome.State == types.SpecStateInterrupted { // Ginkgo blames the user for a time-out of podproof's too.
			why = "the run was cut short"
		} else if r.notePanics(ctx) {
			r.unmet, r.kubeletLost = cmp.Or(r.unmet, "the kubelet stays up"), true
		}
		_, errs = r.recorder.Close(history.End{Aborted: strings.TrimSpace("the spec could not finish: " + why), Unmet: r.unmet})
	}
	var dead map[string]string
	if outcome.Failed() {
		if dead = r.deadNodes(ctx); len(dead) == 0 {
			errs = errors.Join(errs, r.saveNodeLogs(ctx))
		}
	}

	if len(dead) == 0 {
		errs = errors.Join(errs, r.saveCounters(ctx))
	}
	unrestored := r.putBack(ctx, len(dead) > 0)
	switch {
	case r.grant == nil:
	case len(dead) > 0:
		// Whatever else failed, failed for that reason.
		unrestored = fmt.Errorf("a worker has died: %v", dead)
		errs = errors.Join(errs, r.grant.RetireSome(ctx, dead))
	case unrestored != nil:
		errs = errors.Join(errs, r.grant.Retire(ctx, unrestored.Error()))
	default:
		errs = errors.Join(errs, r.grant.Release(ctx))
	}
	if errs = errors.Join(unrestored, errs); errs != nil {
		// Ginkgo would not fail the run for a spec that it counts as skipped.
		return errors.Join(errs, r.saveLog(report.CleanUpLog, errs.Error()))
	}
	return nil
}

// putBack takes every step. In a hurry, it does not wait long for any.
func (r *Run) putBack(ctx context.Context, hurry bool) (errs error) {
	limit := scaled(cleanUpTimeout)
	if hurry {
		limit = hurriedTimeout
	}
	for _, steps := range r.undo {
		for _, undo := range slices.Backward(steps) {
			step, cancel := context.WithTimeout(ctx, limit)
			errs = errors.Join(errs, undo(step))
			cancel()
		}
	}
	return errs
}

func (r *Run) saveLog(name, content string) error {
	dir := artifacts.Dir(target.Artifacts).Logs(r.listing)
	return errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, name), []byte(target.Secrets.Text(content)+"\n"), 0o644))
}

func (r *Run) saveNodeLogs(ctx context.Context) (errs error) {
	about := ""
	if target.Existing != nil {
		about = r.Namespace // The rest is other people's, and may hold their secrets.
	}
	for _, n := range r.Nodes {
		logs, err := n.inside.Logs(ctx, secondsSoFar(), about)
		errs = errors.Join(errs, err, r.saveLog(n.Name+".log", logs))
	}
	return errs
}

func secondsSoFar() int { return int(time.Since(ginkgo.CurrentSpecReport().StartTime).Seconds()) + 1 }

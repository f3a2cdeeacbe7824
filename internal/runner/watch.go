package runner

import (
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
)

// watch runs cmd, and announces each spec as its history ends.
func (r *suiteRun) watch(cmd *exec.Cmd, workers []string) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	r.finished, r.began = map[string]report.Spec{}, map[string]time.Time{}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	defer r.log.Show()
	for {
		select {
		case <-tick.C:
			r.collect()
			r.log.Show(r.board(workers)...)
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
	for _, l := range r.specs {
		if _, done := r.finished[l.Text()]; done || !history.Ended(r.dir.History(l)) {
			continue
		}
		spec := r.dir.Judge(l.Guarantee.ID, l.Name())
		r.finished[l.Text()] = spec
		r.log.Printf("%2d/%d  %-14s  %s (%.0fs)", len(r.finished), len(r.specs), spec.Result, l.Text(), spec.Seconds)
		if r.progress != nil {
			r.progress(l.Text(), spec.Result, len(r.specs))
		}
	}
}

// board says what each worker is running, and what is left.
func (r *suiteRun) board(workers []string) []string {
	doing, waiting := map[string]string{}, []string{}
	for _, l := range r.specs {
		if _, done := r.finished[l.Text()]; done {
			continue
		}
		header, running := history.ReadHeader(r.dir.History(l))
		if !running {
			waiting = append(waiting, l.Guarantee.Area())
			continue
		}
		if r.began[l.Text()].IsZero() {
			r.began[l.Text()] = time.Now()
		}
		for _, node := range header.Nodes {
			doing[node] = fmt.Sprintf("%3.0fs  %s", time.Since(r.began[l.Text()]).Seconds(), l.Text())
		}
	}
	running := len(r.specs) - len(r.finished) - len(waiting)
	lines := []string{"", fmt.Sprintf("%d done, %d running, %d left%s", len(r.finished), running, len(waiting), byArea(waiting))}
	for _, worker := range workers {
		lines = append(lines, fmt.Sprintf("  %-24s%s", worker, doing[worker]))
	}
	return lines
}

// byArea counts runs of the same area.
func byArea(areas []string) string {
	var counts []string
	for first, i := 0, 1; i <= len(areas); i++ {
		if i == len(areas) || areas[i] != areas[first] {
			counts, first = append(counts, fmt.Sprintf("%d %s", i-first, areas[first])), i
		}
	}
	if len(counts) == 0 {
		return ""
	}
	return ": " + strings.Join(counts, ", ")
}

// failed reports whether Ginkgo had a spec to fail.
func (r *suiteRun) failed() bool {
	rep := report.New(slices.Collect(maps.Values(r.finished)))
	return len(r.finished) < len(r.specs) || rep.Count(guarantee.Violated)+rep.Count(guarantee.Inconclusive) > 0
}

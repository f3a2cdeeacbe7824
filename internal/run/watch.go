package run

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

// longestStart is how long the first spec may take to begin before the user is told why.
const longestStart = 20 * time.Second

// watch runs cmd, and announces each spec as its history ends.
func (s *Suite) watch(cmd *exec.Cmd, workers []string) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	s.finished, s.began = map[string]report.Spec{}, map[string]time.Time{}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	tick := time.Tick(time.Second)
	late := time.After(longestStart)
	defer s.Log.Show()
	for {
		select {
		case <-late:
			if len(s.began)+len(s.finished) == 0 {
				s.Log.Printf("No spec has a worker yet. Another run may be using them.")
			}
		case <-tick:
			s.collect()
			s.Log.Show(s.board(workers)...)
		case err := <-exited:
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // Specs that outstayed an interruption.
			s.collect()
			if err := s.Dir.CleanUpFailures(s.Specs); err != nil {
				return err
			}
			if err != nil && !s.failed() {
				return fmt.Errorf("the suite failed outside any guarantee; see %s: %w", report.LogFile, err)
			}
			return nil
		}
	}
}

func (s *Suite) collect() {
	for _, l := range s.Specs {
		if _, done := s.finished[l.Text()]; done || !history.Ended(s.Dir.History(l)) {
			continue
		}
		spec := s.Dir.Judge(l.Guarantee.ID, l.Name())
		s.finished[l.Text()] = spec
		s.Log.Printf("%2d/%d  %-14s  %s (%.0fs)", len(s.finished), len(s.Specs), spec.Result, l.Text(), spec.Seconds)
		if s.Progress != nil {
			s.Progress(l.Text(), spec.Result, len(s.Specs))
		}
		if s.OnViolation != nil && len(s.finished) < len(s.Specs) && s.violates(spec) {
			s.OnViolation(l.Text())
			s.OnViolation = nil
		}
	}
}

// violates counts the invariants too, which a spec's own result leaves out.
func (s *Suite) violates(spec report.Spec) bool {
	rep := report.New([]report.Spec{spec})
	rep.Strict = s.Strict
	return rep.ExitCode() == report.ExitViolated
}

// board says what each worker is running, and what is left.
func (s *Suite) board(workers []string) []string {
	doing, waiting, left := map[string]string{}, map[string]int{}, 0
	for _, l := range s.Specs {
		if _, done := s.finished[l.Text()]; done {
			continue
		}
		header, running := history.ReadHeader(s.Dir.History(l))
		if !running {
			waiting[l.Guarantee.Area()]++
			left++
			continue
		}
		if s.began[l.Text()].IsZero() {
			s.began[l.Text()] = time.Now()
		}
		for _, node := range header.Nodes {
			doing[node] = fmt.Sprintf("%3.0fs  %s", time.Since(s.began[l.Text()]).Seconds(), l.Text())
		}
	}
	var areas []string
	for _, area := range slices.Sorted(maps.Keys(waiting)) {
		areas = append(areas, fmt.Sprintf("%d %s", waiting[area], area))
	}
	counts := fmt.Sprintf("%d done, %d running, %d left: %s", len(s.finished), len(s.Specs)-len(s.finished)-left, left, strings.Join(areas, ", "))
	lines := []string{"", strings.TrimSuffix(counts, ": ")}
	for _, worker := range workers {
		lines = append(lines, fmt.Sprintf("  %-24s%s", worker, doing[worker]))
	}
	return lines
}

// failed reports whether Ginkgo had a spec to fail.
func (s *Suite) failed() bool {
	rep := report.New(slices.Collect(maps.Values(s.finished)))
	return len(s.finished) < len(s.Specs) || rep.Count(guarantee.Violated)+rep.Count(guarantee.Inconclusive) > 0
}

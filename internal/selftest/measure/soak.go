package measure

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/progress"
)

// SoakOptions are the flags of `make soak`.
type SoakOptions struct {
	// Runs are on an idle machine, and Loaded ones beside a process that keeps every core busy.
	Runs, Loaded int
	// Args go to each `podproof run`.
	Args []string
}

// tally counts what a series of runs came to.
type tally struct {
	runs, specs, inconclusive int
	failures                  []string
}

// Soak repeats the suite in random order, each time on a new cluster, and stops
// at the first run whose results differ from the first's. It resumes: a run
// that this same program finished in dir is counted, and not repeated.
func Soak(ctx context.Context, o SoakOptions, dir string, out io.Writer) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	build, err := cache.FileKey(self)
	if err != nil {
		return 0, err
	}
	dir = filepath.Join(dir, cache.Key(append([]string{build}, o.Args...)...))
	log := progress.New(out)
	var idle, loaded tally
	var first map[string]string
	for i := 0; i < o.Runs+o.Loaded && len(idle.failures)+len(loaded.failures) == 0; i++ {
		name, t := fmt.Sprintf("idle-%d", i+1), &idle
		if i >= o.Runs {
			name, t = fmt.Sprintf("loaded-%d", i+1-o.Runs), &loaded
		}
		var rep *report.Report
		if err = log.Step("Run "+name, func() (err error) {
			rep, err = soakOnce(ctx, filepath.Join(dir, name), t == &loaded, o.Args)
			return err
		}); err != nil {
			break
		}
		if first == nil {
			first = results(rep)
		}
		t.add(rep, first, t == &loaded)
	}
	_, _ = fmt.Fprintf(out, "\n| Machine | Runs | Spec runs | Inconclusive | Failures |\n|---|---|---|---|---|\n%s%s\n", idle.row("Idle"), loaded.row("Every core busy"))
	failures := slices.Concat(idle.failures, loaded.failures)
	for _, failure := range failures {
		_, _ = io.WriteString(out, report.Line("%s", failure))
	}
	_, _ = fmt.Fprintf(out, "Reports: %s\n", dir)
	if len(failures) > 0 {
		return report.ExitViolated, err
	}
	return report.ExitOK, err
}

func soakOnce(ctx context.Context, dir string, loaded bool, args []string) (*report.Report, error) {
	// An interrupted run has a report too, so it takes this file to make one count.
	// It is empty unless the run crashed.
	finished := filepath.Join(dir, "finished")
	switch crash, err := os.ReadFile(finished); {
	case len(crash) > 0:
		return &report.Report{Problems: []string{string(crash)}}, nil
	case err == nil:
		return report.ReadFile(filepath.Join(dir, report.JSONFile))
	}
	for i := 0; loaded && i < runtime.NumCPU(); i++ {
		// It spins for as long as podproof lives, however that ends.
		spin := command.New(ctx, "sh", "-c", `while kill -0 "$PPID"; do :; done`)
		if err := spin.Start(); err != nil {
			return nil, err
		}
		defer func() { _ = errors.Join(spin.Process.Kill(), spin.Wait()) }()
	}
	o, err := run(ctx, dir, io.Discard, append([]string{"--shuffle"}, args...)...)
	if errors.Is(err, errCrashed) {
		crash := err.Error()
		return &report.Report{Problems: []string{crash}}, errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(finished, []byte(crash), 0o644))
	}
	if err != nil {
		return nil, err
	}
	return o.report, os.WriteFile(finished, nil, 0o644)
}

// results returns, for each spec and invariant, its result and the known bugs that must show in it.
// The invariants' bugs are taken together: which of two a bug breaks can depend on which probe ticks first.
func results(rep *report.Report) map[string]string {
	all := map[string]string{}
	var breaches []report.Spec
	for _, e := range rep.Guarantees {
		if e.Invariant {
			all[e.ID], breaches = steady(e.Result), append(breaches, e.Specs...)
			continue
		}
		for _, spec := range e.Specs {
			all[guarantee.Text(e.ID, spec.Spec)] = steady(spec.Result, spec)
		}
	}
	all["invariants"] = steady(guarantee.KnownBug, breaches...)
	return all
}

// steady leaves out the bugs that are races, which come and go by no fault of the suite's.
func steady(result guarantee.Result, specs ...report.Spec) string {
	var ids []string
	for _, spec := range specs {
		for _, f := range spec.Findings() {
			if f.Bug != nil && !slices.ContainsFunc(guarantee.Bugs(), func(b guarantee.Bug) bool { return b.ID == f.Bug.ID && b.Racy }) {
				ids = append(ids, f.Bug.ID)
			}
		}
	}
	if slices.Sort(ids); result == guarantee.KnownBug && len(ids) == 0 {
		result = guarantee.Held
	}
	return strings.Join(append([]string{string(result)}, slices.Compact(ids)...), " ")
}

func (t *tally) add(rep *report.Report, first map[string]string, loaded bool) {
	t.runs++
	fail := func(format string, args ...any) {
		t.failures = append(t.failures, fmt.Sprintf("Run %d: ", t.runs)+fmt.Sprintf(format, args...))
	}
	for _, problem := range rep.Problems {
		fail("%s", problem)
	}
	// A run with a problem would differ from the first in every way, to no purpose.
	now, whole := results(rep), len(rep.Problems) == 0
	for _, text := range slices.Sorted(maps.Keys(first)) {
		if _, ran := now[text]; !ran && whole {
			fail("%s did not run, and did in the first run", text)
		}
	}
	for _, text := range slices.Sorted(maps.Keys(now)) {
		word, _, _ := strings.Cut(now[text], " ")
		result, isSpec := guarantee.Result(word), strings.Contains(text, " ")
		if isSpec && result != guarantee.NotApplicable {
			t.specs++
		}
		switch {
		case result == guarantee.Violated, result == guarantee.Inconclusive && !loaded:
			fail("%s is %s", text, result)
		case result == guarantee.Inconclusive:
			t.inconclusive++
		case whole && now[text] != first[text] && (isSpec || rep.Count(guarantee.Inconclusive) == 0):
			// An invariant may miss a bug for want of the spec that shows it.
			fail("%s is %s, and was %s in the first run", text, now[text], first[text])
		}
	}
	if whole && !rep.Exercised() {
		fail("no guarantee was exercised")
	}
}

func (t tally) row(machine string) string {
	return fmt.Sprintf("| %s | %d | %d | %d | %d |\n", machine, t.runs, t.specs, t.inconclusive, len(t.failures))
}

package setups

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/progress"
)

var (
	podproof = flag.String("podproof", "", "the program to test; without it, the tests are skipped")
	reports  = flag.String("reports", "", "keep each test's reports under this folder")
	log      = progress.New(os.Stdout)
)

// begin skips a test that was not asked for, and returns podproof's cache.
func begin(t *testing.T) cache.Dir {
	t.Helper()
	if *podproof == "" {
		t.Skip("it makes a cluster; `make setups` runs it")
	}
	if os.Geteuid() != 0 {
		t.Fatal("it needs root")
	}
	return must(cache.Default())(t)
}

// must is for calls that return a value and an error.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sh runs a script, and returns what it printed.
func sh(t *testing.T, script string, args ...string) string {
	t.Helper()
	return must(command.Run(context.WithoutCancel(t.Context()), "sh", append([]string{"-ec", script, "sh"}, args...)...))(t)
}

// reportsOf returns the folder for a test's reports.
func reportsOf(t *testing.T) string {
	t.Helper()
	if *reports == "" {
		return t.TempDir()
	}
	return filepath.Join(*reports, t.Name())
}

// run runs a command line that ends in `podproof run` and its flags, expects an exit code, and returns the report.
func run(t *testing.T, dir string, want int, line ...string) *report.Report {
	t.Helper()
	cmd := command.New(t.Context(), line[0], append(slices.Clone(line[1:]), "--artifacts", dir)...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = os.Stdout, os.Stderr, time.Minute
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != want {
		t.Fatalf("%v, want exit code %d", err, want)
	}
	return must(report.ReadFile(filepath.Join(dir, report.JSONFile)))(t)
}

// expectResults wants these results among the others. A key is a guarantee's ID, or that, a space and a case's name.
func expectResults(t *testing.T, rep *report.Report, want map[string]guarantee.Result) {
	t.Helper()
	got := map[string]guarantee.Result{}
	for _, e := range rep.Guarantees {
		got[e.ID] = e.Result
		for _, spec := range e.Specs {
			for _, c := range spec.Cases {
				got[e.ID+" "+c.Name] = c.Result
			}
		}
	}
	for key, result := range want {
		if got[key] != result {
			t.Errorf("%s is %q, want %s", key, got[key], result)
		}
	}
}

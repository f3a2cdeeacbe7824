package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/harness/artifacts"
)

// CheckOptions are the arguments of `podproof check`.
type CheckOptions struct {
	// Paths are history files, or folders of them.
	Paths  []string
	Strict bool
	// Artifacts is where to write the reports, or empty to write none.
	Artifacts string
}

// Check does `podproof check` and returns its exit code.
func Check(ctx context.Context, o CheckOptions, out io.Writer) (int, error) {
	files, err := findHistories(o.Paths)
	if err != nil {
		return 0, usage.Wrap(err)
	}
	if o.Artifacts != "" {
		if err := os.MkdirAll(o.Artifacts, 0o755); err != nil {
			return 0, usage.Wrap(fmt.Errorf("--artifacts: %w", err))
		}
	}
	specs := make([]report.Spec, len(files))
	for i, file := range files {
		if specs[i], err = artifacts.JudgeFile(ctx, file, o.nameInReport(file)); err != nil {
			return 0, usage.Wrap(err)
		}
		if ctx.Err() != nil {
			return 0, fmt.Errorf("the check was cut short: %w", context.Cause(ctx))
		}
	}
	var problems []string
	for _, path := range slices.Compact(slices.Sorted(slices.Values(o.Paths))) {
		missing, more := unfinishedBusiness(artifacts.Dir(path))
		specs, problems = append(specs, missing...), append(problems, more...)
	}
	rep := report.New(specs)
	rep.Strict = o.Strict
	for _, problem := range problems {
		rep.AddProblem(errors.New(problem))
	}
	if o.Artifacts == "" {
		_, _ = io.WriteString(out, rep.Summary(""))
		return rep.ExitCode(), nil
	}
	artifacts.Dir(o.Artifacts).Write(rep)
	_, _ = fmt.Fprintf(out, "%sReports: %s\n", rep.Summary(o.Artifacts), o.Artifacts)
	return rep.ExitCode(), nil
}

// nameInReport returns a file's path from the reports' folder, as in a live run.
func (o CheckOptions) nameInReport(file string) string {
	if o.Artifacts == "" {
		return file
	}
	if name, err := filepath.Rel(resolved(o.Artifacts), filepath.Join(resolved(filepath.Dir(file)), filepath.Base(file))); err == nil {
		return name
	}
	return file
}

// resolved returns a path's one true spelling, as far as it can be found.
func resolved(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return path
}

// findHistories returns the files that paths name, each once.
func findHistories(paths []string) ([]string, error) {
	var files []string
	seen := map[string]bool{}
	for _, path := range paths {
		found, err := historiesAt(path)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			if key := resolved(file); !seen[key] {
				seen[key], files = true, append(files, file)
			}
		}
	}
	return files, nil
}

// historiesAt returns a file itself, or the histories in a folder and in its history folder.
func historiesAt(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return []string{path}, err
	}
	dirs := []string{path}
	if info, err := os.Stat(filepath.Join(path, report.HistoryDir)); err == nil && info.IsDir() {
		dirs = append(dirs, filepath.Join(path, report.HistoryDir))
	}
	var files []string
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !entry.IsDir() && strings.HasSuffix(entry.Name(), ".jsonl") {
				files = append(files, filepath.Join(dir, entry.Name()))
			}
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no history: no *.jsonl in it or in %s/", path, report.HistoryDir)
	}
	return files, nil
}

// unfinishedBusiness returns what the report.json in a folder, if it has one,
// knows and its histories do not: the specs that left none, and the run's problems.
func unfinishedBusiness(dir artifacts.Dir) (missing []report.Spec, problems []string) {
	stored, err := report.ReadFile(dir.Path(report.JSONFile))
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return nil, nil
	case err != nil:
		return nil, []string{err.Error()}
	}
	for _, e := range stored.Guarantees {
		for _, spec := range e.Specs {
			if _, err := os.Stat(dir.Path(report.HistoryPath(e.ID, spec.Spec))); err != nil && !e.Invariant {
				missing = append(missing, report.Unjudged(e.ID, spec.Spec, "it did not run, or its history is gone"))
			}
		}
	}
	return missing, stored.Problems
}

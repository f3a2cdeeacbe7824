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

// Check does `podproof check` and returns its exit code.
func Check(ctx context.Context, o StoredOptions, out io.Writer) (int, error) {
	var files []string
	var runs []storedRun
	seen := map[string]bool{} // Two paths may name one file.
	for _, path := range o.Paths {
		found, err := historiesAt(path)
		if err != nil {
			return 0, usage.Wrap(err)
		}
		for _, file := range found {
			if key := resolved(file); !seen[key] {
				seen[key], files = true, append(files, file)
			}
		}
		runs = append(runs, runAt(path))
	}
	if o.Artifacts != "" {
		if _, err := makeArtifacts(o.Artifacts); err != nil {
			return 0, err
		}
	}
	rep, err := UnlessSignalled(ctx, func() (*report.Report, error) { return judgeAgain(files, runs, o.Artifacts) })
	if err != nil {
		return 0, err
	}
	if rep.Strict = o.Strict; len(runs) == 1 {
		rep.Shard = runs[0].Shard
	}
	if slices.ContainsFunc(runs, func(r storedRun) bool { return r.Command != runs[0].Command }) {
		rep.Profile, rep.ProfileVersion, rep.NodeImage, rep.Command = "", 0, "", ""
	}
	if o.Artifacts == "" {
		_, _ = io.WriteString(out, rep.Summary(""))
		return rep.ExitCode(), nil
	}
	artifacts.Dir(o.Artifacts).Write(rep)
	_, _ = fmt.Fprintf(out, "%sReports: %s\n", rep.Summary(o.Artifacts), o.Artifacts)
	return rep.ExitCode(), nil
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

// historiesAt returns a file itself, or the histories in a folder and in its history folder.
func historiesAt(path string) (files []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	loose, looseErr := historiesIn(path)
	files, err = historiesIn(filepath.Join(path, report.HistoryDir))
	if files, err = append(loose, files...), errors.Join(looseErr, err); err == nil && len(files) == 0 {
		err = fmt.Errorf("%s holds no history: no *.jsonl or *.jsonl.gz in it or in %s/", path, report.HistoryDir)
	}
	return files, err
}

func historiesIn(dir string) (files []string, _ error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	for _, entry := range entries {
		if !entry.IsDir() && strings.HasSuffix(strings.TrimSuffix(entry.Name(), report.Zipped), ".jsonl") {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files, err
}

// runAt returns the run that a folder or a history file is of. A file answers only for itself, so it gets just the run's command.
func runAt(path string) storedRun {
	info, err := os.Stat(path)
	isFile := err == nil && !info.IsDir()
	if isFile {
		path = filepath.Dir(path)
	}
	if _, err := os.Stat(filepath.Join(path, report.HistoryDir)); err != nil && filepath.Base(resolved(path)) == report.HistoryDir {
		path = filepath.Dir(resolved(path))
	}
	r := storedRun{artifacts.Dir(path), &report.Report{}}
	_, noLog := os.Stat(r.dir.Path(report.LogFile))
	switch stored, err := report.ReadFile(r.dir.Path(report.JSONFile)); {
	case err == nil && isFile:
		r.Command = stored.Command
	case err == nil:
		r.Report = stored
	case isFile:
	case !errors.Is(err, fs.ErrNotExist):
		r.AddProblem(err)
	case noLog == nil:
		r.AddProblem(fmt.Errorf("%s has %s and no %s, so the run may have had more specs", path, report.LogFile, report.JSONFile))
	}
	return r
}

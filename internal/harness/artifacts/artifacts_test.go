package artifacts

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestClearRemovesOnlyItsOwnFiles(t *testing.T) {
	own := []string{
		"report.json", "report.html", "junit_01.xml", "e2e.log", "summary.md", "conformance.yaml", "history/restart.catches-up.exit.jsonl",
		"history/restart.catches-up.kill.jsonl.gz", "node-logs/cluster/worker.log", "node-logs/restart.catches-up.exit/worker.log",
	}
	for name, users := range map[string][]string{
		"alone":        nil,
		"among others": {"build-log.txt", "junit_02.xml", "history/notes.txt", "node-logs/cluster/core", "node-logs/mine.log", "old/report.json"},
	} {
		t.Run(name, func(t *testing.T) {
			// The brackets would be a pattern, if the folder were taken for one.
			dir := filepath.Join(t.TempDir(), "run [1]")
			for _, file := range slices.Concat(own, users) {
				path := filepath.Join(dir, file)
				if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644)); err != nil {
					t.Fatal(err)
				}
			}
			if err := Dir(dir).Clear(); err != nil {
				t.Fatal(err)
			}

			var left []string
			err := fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
				// Files count, and so do folders that were left empty.
				if inside, _ := os.ReadDir(filepath.Join(dir, path)); len(inside) == 0 && path != "." {
					left = append(left, path)
				}
				return err
			})
			if want := slices.Sorted(slices.Values(users)); err != nil || !slices.Equal(left, want) {
				t.Errorf("it left %v, want %v: %v", left, want, err)
			}
		})
	}
}

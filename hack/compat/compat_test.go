// Package compat_test checks that what the last release offered is still there:
// its Go API, its commands and flags, its make targets, and its IDs.
//
// testdata holds those of a685c29. To write it again from a checkout of a release:
//
//	go test ./hack/compat -release /path/to/checkout
package compat_test

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/podproof/podproof/internal/base/command"
)

var release = flag.String("release", "", "write testdata from the checkout in `DIR`")

// checkout is the root folder of a copy of podproof's source.
type checkout string

// current returns this checkout. It lists each folder, because go test knows
// nothing of what the go command reads, and would reuse its result after an edit.
func current(t *testing.T) checkout {
	t.Helper()
	const root = "../.."
	check(t, filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Name() == ".git" || entry.Name() == "_artifacts") && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	}))
	return root
}

func (c checkout) goCommand(t *testing.T, args ...string) string {
	t.Helper()
	cmd := command.New(t.Context(), "go", args...)
	cmd.Dir = string(c)
	out, err := command.Output(cmd)
	check(t, err)
	return out
}

func (c checkout) read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(string(c), name))
	check(t, err)
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

// released returns a file of testdata. With -release, it first has describe write it.
func released(t *testing.T, name string, describe func(*testing.T, checkout) string) string {
	t.Helper()
	if *release != "" {
		check(t, os.WriteFile(filepath.Join("testdata", name), []byte(describe(t, checkout(*release))), 0o644))
	}
	return checkout("testdata").read(t, name)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/provision/engine"
)

// fakeDocker puts first on $PATH a docker that fails one subcommand, and
// returns a function that gives the command lines it has been run with.
func fakeDocker(t *testing.T, failing string) (calls func() []string) {
	t.Helper()
	dir := t.TempDir()
	log := filepath.Join(dir, "calls")
	script := fmt.Sprintf(`#!/bin/sh
echo "$*" >>%s
[ "$1" != %s ] || { echo "$1 is denied" >&2; exit 1; }
`, shellescape.Quote(log), shellescape.Quote(failing))
	if err := os.WriteFile(filepath.Join(dir, "docker"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return func() []string {
		content, _ := os.ReadFile(log)
		return strings.Split(strings.TrimSpace(string(content)), "\n")
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, want %q", err, want)
	}
}

func TestCheckDocker(t *testing.T) {
	t.Setenv("GOPROXY", "off")
	whole := []string{"version", "import - ", "run --rm --privileged", "rmi --force localhost/podproof/probe:"}
	for _, tc := range []struct {
		name, failing, want string
		calls               []string
	}{
		{"it works", "", "", whole},
		{"no daemon", "version", "no engine answers `docker version`: docker: exit status 1: version is denied", whole[:1]},
		{"it answers but cannot run", "run", "cannot run a privileged container: docker: exit status 1: run is denied", whole},
	} {
		t.Run(tc.name, func(t *testing.T) {
			calls := fakeDocker(t, tc.failing)
			scratch := t.TempDir()
			t.Setenv("TMPDIR", scratch)

			expectError(t, engine.CheckDocker(t.Context()), tc.want)
			if !slices.EqualFunc(calls(), tc.calls, strings.HasPrefix) {
				t.Errorf("docker was run with %q, want %q", calls(), tc.calls)
			}
			if left, _ := filepath.Glob(filepath.Join(scratch, "podproof-*")); len(left) > 0 {
				t.Errorf("it left %v behind", left)
			}
		})
	}
	t.Run("not installed", func(t *testing.T) {
		t.Setenv("PATH", t.TempDir())
		expectError(t, engine.CheckDocker(t.Context()), "not installed")
	})
}

func TestFetchPullsOnlyWhatItMust(t *testing.T) {
	digest := "sha256:" + strings.Repeat("0a", 32)
	for _, tc := range []struct {
		name, ref, failing, want string
		calls                    []string
	}{
		{"held", "kindest/node:v1", "", "", []string{"image inspect"}},
		{"absent", "kindest/node:v1", "image", "", []string{"image inspect", "pull docker.io/kindest/node:v1"}},
		{"short", "busybox:1.37", "image", "", []string{"image inspect", "pull docker.io/library/busybox:1.37"}},
		{"by digest", "kindest/node@" + digest, "image", "", []string{"image inspect", "pull docker.io/kindest/node@" + digest}},
		{"on a port", "mirror:5000/node", "image", "", []string{"image inspect", "pull mirror:5000/node"}},
		{"not a name", "kindest/Node", "image", "must be lowercase", []string{"image inspect"}},
		{"absent and local", "localhost/mine", "image", "docker has no image localhost/mine", []string{"image inspect"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			calls := fakeDocker(t, tc.failing)
			docker, err := engine.Open(t.Context(), engine.Docker, cache.Dir(t.TempDir()))
			if err != nil {
				t.Fatal(err)
			}
			expectError(t, docker.Fetch(t.Context(), tc.ref), tc.want)
			if !slices.EqualFunc(calls(), tc.calls, strings.HasPrefix) {
				t.Errorf("docker was run with %q, want %q", calls(), tc.calls)
			}
		})
	}
}

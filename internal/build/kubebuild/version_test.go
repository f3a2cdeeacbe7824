package kubebuild_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/build/kubebuild"
)

func TestAVersionThatCannotBeHadNamesEachCause(t *testing.T) {
	tools := t.TempDir()
	write(t, filepath.Join(tools, "micromamba"), "#!/bin/sh\necho the channel lacks it >&2\nexit 1\n", 0o755)
	write(t, filepath.Join(tools, "go"), "#!/bin/sh\necho unknown revision >&2\nexit 1\n", 0o755)
	t.Setenv("PATH", tools+string(os.PathListSeparator)+os.Getenv("PATH"))

	source, err := kubebuild.Resolve(t.Context(), "v1.33.99")
	if err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	_, err = source.Release(t.Context(), cache.Dir(t.TempDir()), progress.New(&log))
	outcome{problem: "unknown revision"}.check(t, "", err)
	if !strings.Contains(log.String(), "the channel lacks it") || !strings.Contains(log.String(), kubebuild.MirrorVar+" is off") {
		t.Errorf("the log does not say why it was not downloaded, and why micromamba failed:\n%s", &log)
	}
}

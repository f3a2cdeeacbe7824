package main

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/podproof/podproof/internal/base/command"
)

// inCheckout moves into a small module that has the layout of podproof's.
func inCheckout(t *testing.T) {
	t.Helper()
	files := fstest.MapFS{}
	for name, content := range map[string]string{
		"go.mod":                           "module github.com/podproof/podproof\n",
		"internal/base/version/version.go": "package version\n\nvar stamp string\n\nfunc String() string { return stamp }\n",
		"cmd/podproof/main.go": `package main

import ("os"; "github.com/podproof/podproof/internal/base/version")

func main() { os.Stdout.WriteString(version.String()) }`,
		"LICENSE": "", "README.md": "", "docs/try.md": "", "deploy/rbac.yaml": "", "kind-configs/small.yaml": "",
		"examples/workload.yaml": "", "examples/scenarios/one.yaml": "", "examples/redis/scenario.yaml": "", "examples/ownspec/README": "", out + "/SHA256SUMS": "",
	} {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", files); err != nil {
		t.Fatal(err)
	}
}

func TestAnArchiveUnpacksIntoOneFolder(t *testing.T) {
	inCheckout(t)
	if err := pack(t.Context(), "release.tar.gz", "release", "v9.9.9", runtime.GOOS, runtime.GOARCH); err != nil {
		t.Fatal(err)
	}
	listing, err := command.Run(t.Context(), "sh", "-c", "tar -xzf release.tar.gz && cd release && find . -type f | cut -c3-")
	want := []string{"LICENSE", "README.md", "deploy/rbac.yaml", "docs/try.md", "examples/redis/scenario.yaml", "examples/scenarios/one.yaml", "examples/workload.yaml", "kind-configs/small.yaml", "podproof"}
	if runtime.GOOS == "linux" {
		want = slices.Insert(want, 2, "deploy/image.tar")
	}
	if got := slices.Sorted(strings.FieldsSeq(listing)); err != nil || !slices.Equal(got, want) {
		t.Errorf("the archive has %q, %v; want %q", got, err, want)
	}
	if version, err := command.Run(t.Context(), "release/podproof"); err != nil || version != "v9.9.9" {
		t.Errorf("the program calls itself %q, %v", version, err)
	}
	if left, _ := filepath.Glob(out + "/scratch-*"); len(left) > 0 {
		t.Errorf("it left %v behind", left)
	}
}

func TestNoArchiveLacksAFile(t *testing.T) {
	inCheckout(t)
	if err := os.Remove("LICENSE"); err != nil {
		t.Fatal(err)
	}
	err := pack(t.Context(), "release.tar.gz", "release", "v9.9.9", runtime.GOOS, runtime.GOARCH)
	if _, absent := os.Stat("release.tar.gz"); err == nil || !strings.Contains(err.Error(), "LICENSE") || absent == nil {
		t.Errorf("pack = %v, and the archive's state is %v; want an error that names LICENSE, and no archive", err, absent)
	}
}

package nodeimage_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/podproof/podproof/internal/build/nodeimage"
)

func TestNamesIn(t *testing.T) {
	const (
		manifest = `[{"RepoTags": ["web:1", "web:latest"]}, {"RepoTags": ["db:2"]}]`
		index    = `{"manifests": [{"annotations": {"io.containerd.image.name": "docker.io/library/web:1"}}, {}]}`
	)
	archive := func(files map[string]string) string { return writeFile(t, t.TempDir(), "images.tar", tarOf(t, files)) }
	for _, tc := range []struct {
		name, path string
		want       []string
		problem    string
	}{
		{name: "Docker's format", path: archive(map[string]string{"manifest.json": manifest}), want: []string{"web:1", "web:latest", "db:2"}},
		{name: "OCI's format", path: archive(map[string]string{"./index.json": index}), want: []string{"docker.io/library/web:1"}},
		{name: "saved by ID", path: archive(map[string]string{"manifest.json": `[{}]`}), problem: "has no named image"},
		{name: "absent", path: "absent.tar", problem: "no such file"},
		{name: "a folder", path: t.TempDir(), problem: "is a directory"},
		{name: "compressed", path: writeFile(t, t.TempDir(), "images.tgz", "\x1f\x8b"+strings.Repeat("z", 600)), problem: "uncompressed"},
		{name: "cut short", path: writeFile(t, t.TempDir(), "images.tar", tarOf(t, map[string]string{"manifest.json": manifest})[:520]), problem: "unexpected EOF"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, err := nodeimage.NamesIn(tc.path)
			if !slices.Equal(got, tc.want) || (err == nil) != (tc.problem == "") {
				t.Fatalf("NamesIn = %q, %v; want %q", got, err, tc.want)
			}
			if err != nil && (!strings.Contains(err.Error(), tc.problem) || !strings.Contains(err.Error(), tc.path)) {
				t.Errorf("NamesIn = %v, want an error with the path and %q", err, tc.problem)
			}
		})
	}
}

package coverage

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/build/kubebuild"
)

const kubeletPackage = kubebuild.KubernetesModule + "/cmd/kubelet"

// Kubelet is a checkout's, with counters in the files of a change.
type Kubelet struct {
	Path   string
	Blocks []Block
	Lines  []Line
	// Elsewhere are the changed files that are not in the kubelet.
	Elsewhere []string
}

// KubeletFiles returns the Go files under a folder that a module's kubelet is compiled from, by their paths from there.
func KubeletFiles(ctx context.Context, m kubebuild.Module, root string) (files []string, err error) {
	listed, err := m.Go(ctx, "list", "-deps", "-f", `{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}`, kubeletPackage)
	for line := range strings.Lines(listed) {
		if file, under := strings.CutPrefix(strings.TrimSpace(line), root+"/"); under {
			files = append(files, file)
		}
	}
	return files, err
}

// BuildCheckout writes nothing into the checkout. The kubelet stays until remove is called.
func BuildCheckout(ctx context.Context, m kubebuild.Module, change Change, store cache.Dir, log *progress.Log) (k Kubelet, remove func(), err error) {
	scratch, remove, err := store.Scratch("coverage-" + strings.ToLower(rand.Text()[:8]))
	if err != nil {
		return k, func() {}, err
	}
	k.Path = filepath.Join(scratch, "kubelet")
	err = log.Step("Compiling the kubelet with coverage of the change", func() error { return k.build(ctx, m, change, scratch) })
	return k, remove, err
}

func (k *Kubelet) build(ctx context.Context, m kubebuild.Module, change Change, scratch string) error {
	compiled, err := KubeletFiles(ctx, m, m.Dir)
	if err != nil {
		return err
	}
	var files []string
	for _, file := range slices.Sorted(maps.Keys(change)) {
		if slices.Contains(compiled, file) {
			files = append(files, file)
		} else {
			k.Elsewhere = append(k.Elsewhere, file)
		}
	}
	in, err := Instrument(ctx, m.Dir, files)
	if err != nil {
		return err
	}
	k.Blocks = in.Blocks
	for _, file := range files {
		source, err := os.ReadFile(filepath.Join(m.Dir, file))
		if err != nil {
			return err
		}
		k.Lines = append(k.Lines, linesOf(file, change[file], source, in.Blocks)...)
	}
	overlay, err := writeOverlay(scratch, m.Dir, in.Sources)
	if err != nil {
		return err
	}
	return m.Build(ctx, kubeletPackage, k.Path, "-overlay", overlay)
}

func writeOverlay(scratch, root string, sources map[string]string) (file string, err error) {
	replace := map[string]string{}
	for name, source := range sources {
		replace[filepath.Join(root, name)] = filepath.Join(scratch, cache.Key(name)+".go")
		err = errors.Join(err, os.WriteFile(replace[filepath.Join(root, name)], []byte(source), 0o644))
	}
	content, jsonErr := json.Marshal(struct{ Replace map[string]string }{replace})
	file = filepath.Join(scratch, "overlay.json")
	return file, errors.Join(err, jsonErr, os.WriteFile(file, content, 0o644))
}

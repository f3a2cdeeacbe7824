// Package candidate builds a kubelet that has the two priority gates, by
// editing a scratch copy of the pinned Kubernetes module.
package candidate

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/podproof/podproof"
	"github.com/podproof/podproof/internal/cache"
	"github.com/podproof/podproof/internal/kubebuild"
	"github.com/podproof/podproof/internal/progress"
)

// hooks becomes a file of the kubelet's own package.
//
//go:embed hooks.go.txt
var hooks string

const (
	copyDir     = "kubernetes"
	kubeletFile = "pkg/kubelet/kubelet.go"
)

var edits = []edit{
	{kubeletFile, "HandlePodAdditions", afterCall, "sort.Sort", "podproofSort(pods)"},
	{kubeletFile, "HandlePodAdditions", afterCall, "kl.allocationManager.AddPod", "podproofAdmitted(pod)"},
	{kubeletFile, "SyncPod", beforeCall, "kl.containerRuntime.SyncPod", "if !podproofTakeTurn(ctx, pod, podStatus) {\nreturn\n}"},
	{kubeletFile, "SyncTerminatingPod", atStart, "", "podproofQueue.Leave(pod.UID)"},
}

// Kubelet returns the path of the candidate kubelet, from the cache if it is there.
func Kubelet(ctx context.Context, store cache.Dir, log *progress.Log) (string, error) {
	added, err := addedFiles()
	if err != nil {
		return "", err
	}
	key, err := kubebuild.Key(ctx, fmt.Sprint(added), fmt.Sprint(edits))
	if err != nil {
		return "", err
	}
	dir, err := store.Ensure(ctx, "candidate-"+key, func(dir string) error {
		return log.Step("Compiling the candidate kubelet", func() error {
			return kubebuild.WithModule(dir, func(m kubebuild.Module) error {
				if err := prepare(ctx, m, added); err != nil {
					return err
				}
				return m.Build(ctx, kubebuild.KubernetesModule+"/cmd/kubelet", filepath.Join(dir, "kubelet"))
			})
		})
	})
	return filepath.Join(dir, "kubelet"), err
}

// addedFiles returns our own source by its path in the scratch module.
// startorder leaves internal/ there, so that the kubelet may import it.
func addedFiles() (map[string]string, error) {
	added := map[string]string{path.Join(copyDir, "pkg/kubelet/podproof.go"): hooks}
	for _, dir := range []string{"reference/podsort", "internal/startorder"} {
		names, err := fs.Glob(podproof.Files, dir+"/*.go")
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			content, err := fs.ReadFile(podproof.Files, name)
			if err != nil {
				return nil, err
			}
			added[strings.TrimPrefix(name, "internal/")] = string(content)
		}
	}
	return added, nil
}

func prepare(ctx context.Context, m kubebuild.Module, added map[string]string) error {
	out, err := m.Go(ctx, "mod", "download", "-json", kubebuild.KubernetesModule)
	if err != nil {
		return err
	}
	var upstream struct{ Dir string }
	if err := json.Unmarshal([]byte(out), &upstream); err != nil {
		return fmt.Errorf("reading the answer of go mod download: %w", err)
	}
	root := filepath.Join(m.Dir, copyDir)
	if err := os.CopyFS(root, os.DirFS(upstream.Dir)); err != nil {
		return err
	}
	for name, content := range added {
		if err := m.WriteFile(name, content); err != nil {
			return err
		}
	}
	for _, e := range edits {
		if err := e.apply(root); err != nil {
			return err
		}
	}
	_, err = m.Go(ctx, "mod", "edit", "-replace", kubebuild.KubernetesModule+"=./"+copyDir)
	return err
}

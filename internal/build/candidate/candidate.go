// Package candidate builds a kubelet that has the two priority gates, by
// editing a scratch copy of the pinned Kubernetes module.
package candidate

import (
	"context"
	_ "embed"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/podproof/podproof"
	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/build/sourceedit"
)

// HooksFile is the file that the candidate adds to the kubelet's own package.
const HooksFile = "pkg/kubelet/podproof.go"

const buildName = "candidate"

//go:embed hooks.go.txt
var hooks string

// Kubelet returns the path of the candidate kubelet, from the cache if it is there.
func Kubelet(ctx context.Context, store cache.Dir, log *progress.Log) (string, error) {
	changes, err := Changes()
	if err != nil {
		return "", err
	}
	dir, err := changes.Cached(ctx, store, buildName, nil, func(m kubebuild.Module, dir string) error {
		return log.Step("Compiling the candidate kubelet", func() error {
			return m.Build(ctx, kubebuild.KubernetesModule+"/cmd/kubelet", filepath.Join(dir, "kubelet"))
		})
	})
	return filepath.Join(dir, "kubelet"), err
}

// Name returns the name of the build, and whether Kubelet would return at once.
func Name(ctx context.Context, store cache.Dir) (name string, built bool, err error) {
	changes, err := Changes()
	if err == nil {
		name, err = changes.EntryName(ctx, buildName)
	}
	return name, err == nil && store.Has(name), err
}

// Changes returns what gives a kubelet the gates.
func Changes() (sourceedit.Changes, error) {
	kubelet := func(method string) sourceedit.Func {
		return sourceedit.Func{File: "pkg/kubelet/kubelet.go", Name: "Kubelet." + method}
	}
	own, err := ownSource()
	return sourceedit.Changes{
		Own:   own,
		Added: map[string]string{HooksFile: hooks},
		Edits: []sourceedit.Edit{
			kubelet("HandlePodAdditions").After("sort.Sort", "podproofSort(pods)"),
			kubelet("HandlePodAdditions").After("kl.allocationManager.AddPod", "podproofAdmitted(pod)"),
			kubelet("SyncPod").Before("kl.containerRuntime.SyncPod", "if !podproofTakeTurn(ctx, pod, podStatus) { return }"),
			kubelet("SyncTerminatingPod").AtStart("podproofQueue.Leave(pod.UID)"),
		},
	}, err
}

// ownSource returns the embedded packages, which the hooks import. startorder
// leaves internal/ in the scratch module, so that the kubelet may import it.
func ownSource() (map[string]string, error) {
	own := map[string]string{}
	err := fs.WalkDir(podproof.Files, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		content, err := podproof.Files.ReadFile(name)
		own[strings.TrimPrefix(name, "internal/harness/")] = string(content)
		return err
	})
	return own, err
}

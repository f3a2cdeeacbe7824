package mutant

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/build/candidate"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/build/sourceedit"
)

//go:embed inject/inject.go
var injectSource string

// Package inject leaves internal/ in the scratch module, so that Kubernetes may import it.
const (
	injectFile    = "inject/inject.go"
	injectPackage = "github.com/podproof/podproof/inject"
)

// switchName stands for a mutant's switch in the code of its edits.
const switchName = "FAULT"

var components = []string{kubelet, scheduler, controllerManager, apiServer}

// Build returns the pinned release with every fault in it, from the cache if it
// is there. Its kubelet has the priority gates, so it is also the candidate.
func Build(ctx context.Context, store cache.Dir, log *progress.Log) (kubebuild.Release, error) {
	changes, err := allChanges()
	if err != nil {
		return kubebuild.Release{}, err
	}
	stock, err := kubebuild.Pinned(ctx, store, log)
	if err != nil {
		return kubebuild.Release{}, err
	}
	dir, err := changes.Cached(ctx, store, "mutants", []string{filepath.Base(stock.Dir)}, func(m kubebuild.Module, dir string) error {
		if err := linkUnchanged(stock.Dir, dir); err != nil {
			return err
		}
		return compile(ctx, m, dir, log)
	})
	return kubebuild.Release{Version: stock.Version, Dir: dir}, err
}

// allChanges returns the candidate's changes, and every mutant's on top.
func allChanges() (sourceedit.Changes, error) {
	changes, err := candidate.Changes()
	if err != nil {
		return changes, err
	}
	changes.Own[injectFile] = injectSource
	for _, m := range All() {
		for _, e := range m.edits {
			e.Code = strings.ReplaceAll(e.Code, switchName, fmt.Sprintf("inject.Fault(%q)", m.NamespacePrefix()))
			changes.Edits = append(changes.Edits, e.Importing(injectPackage))
		}
	}
	return changes, nil
}

func compile(ctx context.Context, m kubebuild.Module, dir string, log *progress.Log) error {
	for i, name := range components {
		step := fmt.Sprintf("Compiling the faulty %s (%d of %d)", name, i+1, len(components))
		pkg := kubebuild.KubernetesModule + "/cmd/" + name
		if err := log.Step(step, func() error { return m.Build(ctx, pkg, filepath.Join(dir, name)) }); err != nil {
			return err
		}
	}
	return nil
}

// linkUnchanged gives a release folder the programs that have no fault.
func linkUnchanged(stock, dir string) error {
	programs, err := os.ReadDir(stock)
	if err != nil {
		return err
	}
	for _, program := range programs {
		if name := program.Name(); !slices.Contains(components, name) {
			if err := linkOrCopy(filepath.Join(stock, name), filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func linkOrCopy(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o755)
}

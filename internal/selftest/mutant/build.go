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

// Build returns a release with all its faults in it, from the cache if it is there. The empty
// string is the pinned release, whose kubelet has the priority gates and so is also the candidate.
func Build(ctx context.Context, release string, store cache.Dir, log *progress.Log) (kubebuild.Release, error) {
	changes, faulty, err := changesTo(release)
	if err != nil {
		return kubebuild.Release{}, err
	}
	stock, err := stockOf(ctx, release, store, log)
	if err != nil {
		return kubebuild.Release{}, err
	}
	dir, err := changes.Cached(ctx, store, "mutants", []string{filepath.Base(stock.Dir)}, func(m kubebuild.Module, dir string) error {
		if err := linkUnchanged(stock.Dir, dir, faulty); err != nil {
			return err
		}
		return compile(ctx, m, dir, faulty, log)
	})
	return kubebuild.Release{Version: stock.Version, Dir: dir}, err
}

func stockOf(ctx context.Context, release string, store cache.Dir, log *progress.Log) (kubebuild.Release, error) {
	if release == "" {
		return kubebuild.Pinned(ctx, store, log)
	}
	source, err := kubebuild.Resolve(ctx, release)
	if err != nil {
		return kubebuild.Release{}, err
	}
	return source.Release(ctx, store, log)
}

// changesTo returns the changes of a release's mutants, and the components that have them. The pinned release has the candidate's too.
func changesTo(release string) (changes sourceedit.Changes, faulty []string, err error) {
	changes = sourceedit.Changes{Release: release, Own: map[string]string{}}
	if release == "" {
		if changes, err = candidate.Changes(); err != nil {
			return changes, nil, err
		}
	}
	changes.Own[injectFile] = injectSource
	for _, m := range All() {
		if m.Release != release {
			continue
		}
		if !slices.Contains(faulty, m.Component) {
			faulty = append(faulty, m.Component)
		}
		for _, e := range m.edits {
			e.Code = strings.ReplaceAll(e.Code, switchName, fmt.Sprintf("inject.Fault(%q)", m.NamespacePrefix()))
			changes.Edits = append(changes.Edits, e.Importing(injectPackage))
		}
	}
	return changes, faulty, nil
}

func compile(ctx context.Context, m kubebuild.Module, dir string, faulty []string, log *progress.Log) error {
	for i, name := range faulty {
		step := fmt.Sprintf("Compiling the faulty %s %s (%d of %d)", name, m.Version, i+1, len(faulty))
		pkg := kubebuild.KubernetesModule + "/cmd/" + name
		if err := log.Step(step, func() error { return m.Build(ctx, pkg, filepath.Join(dir, name)) }); err != nil {
			return err
		}
	}
	return nil
}

// linkUnchanged gives a release folder the programs that have no fault.
func linkUnchanged(stock, dir string, faulty []string) error {
	programs, err := os.ReadDir(stock)
	if err != nil {
		return err
	}
	for _, program := range programs {
		if name := program.Name(); !slices.Contains(faulty, name) {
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

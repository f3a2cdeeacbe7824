package kubebuild

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/progress"
)

var (
	moduleLine = regexp.MustCompile(`(?m)^module k8s\.io/kubernetes\s*$`)
	// described matches `git describe`: a tag, its pre-release part, and how far past it HEAD is.
	described     = regexp.MustCompile(`^(v\d+\.\d+\.\d+)(-[a-z]+\.\d+)?(?:-(\d+)-g([0-9a-f]+))?$`)
	binaryVersion = regexp.MustCompile(`DefaultKubeBinaryVersion = "(\d+\.\d+)"`)
	changelogName = regexp.MustCompile(`^CHANGELOG-(\d+\.\d+)\.md$`)
)

// fromCheckout builds a checkout as it stands, and writes nothing into it. Go's
// own cache makes a second build compile only what changed.
func fromCheckout(ctx context.Context, dir string) (Source, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir) // Go names its files so.
	}
	if err != nil {
		return Source{}, err
	}
	version, err := checkoutVersion(ctx, dir)
	// A checkout has its own go.work, and its vendor folder goes with that.
	m := Module{Dir: dir, Version: version, env: []string{"GOWORK="}}
	return Source{Version: version, Checkout: &m, Release: func(ctx context.Context, store cache.Dir, log *progress.Log) (Release, error) {
		name := "checkout-" + cache.Key(dir)
		unlock, err := store.Lock(ctx, name)
		if err != nil {
			return Release{}, err
		}
		defer unlock()
		out := store.Path("builds", name)
		if err := m.buildAll(ctx, log, kubernetesPrograms, out); err != nil {
			return Release{}, err
		}
		return assemble(ctx, store, log, version, out)
	}}, err
}

// checkoutVersion goes by the tags or, in a clone that has none, by the source.
func checkoutVersion(ctx context.Context, dir string) (string, error) {
	if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
		out, _ := command.Run(ctx, "git", "-C", dir, "describe", "--tags", "--match=v*") // It fails without tags.
		if m := described.FindStringSubmatch(out); m != nil {
			if m[4] == "" {
				return out, nil
			}
			return m[1] + m[2] + "+" + m[4], nil
		}
	}
	base, _ := os.ReadFile(filepath.Join(dir, "staging/src/k8s.io/component-base/version/base.go"))
	if m := binaryVersion.FindSubmatch(base); m != nil {
		return fmt.Sprintf("v%s.0-checkout", m[1]), nil
	}
	changelogs, _ := os.ReadDir(filepath.Join(dir, "CHANGELOG"))
	newest := version.MajorMinor(0, 0)
	for _, file := range changelogs {
		if m := changelogName.FindStringSubmatch(file.Name()); m != nil && newest.LessThan(version.MustParseGeneric(m[1])) {
			newest = version.MustParseGeneric(m[1])
		}
	}
	if newest.Major() == 0 {
		return "", fmt.Errorf("cannot tell which release the checkout %s is; run `git fetch --tags` in it", dir)
	}
	return fmt.Sprintf("v%s.0-checkout", newest), nil
}

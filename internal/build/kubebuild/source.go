package kubebuild

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/base/skew"
)

var versionPattern = regexp.MustCompile(`^v?\d+\.\d+\.\d+(-[0-9A-Za-z.]+)?$`)

// Source is a Kubernetes that has been checked, but not yet fetched or built.
type Source struct {
	Version string
	// Checkout is set if it is one.
	Checkout *Module
	Release  func(context.Context, cache.Dir, *progress.Log) (Release, error)
}

// Resolve reads what --kubernetes names: a checkout, a folder of release
// binaries, or a version. The empty string is the pinned release. It is quick.
func Resolve(ctx context.Context, name string) (Source, error) {
	source, err := resolve(ctx, name)
	if err != nil {
		return Source{}, err
	}
	if v, err := version.ParseSemantic(source.Version); err != nil || v.Major() != 1 || v.Minor() < skew.Oldest.Minor() {
		return Source{}, fmt.Errorf("%s is not supported; the suites need Kubernetes %s or a later 1.x", source.Version, skew.Oldest)
	}
	return source, nil
}

func resolve(ctx context.Context, name string) (Source, error) {
	goMod, _ := os.ReadFile(filepath.Join(name, "go.mod")) // Only a checkout has one.
	switch info, err := os.Stat(name); {
	case name == "":
		return fromVersion(Version), nil
	case errors.Is(err, fs.ErrNotExist) && versionPattern.MatchString(name):
		return fromVersion("v" + strings.TrimPrefix(name, "v")), nil
	case errors.Is(err, fs.ErrNotExist):
		return Source{}, fmt.Errorf("%q is neither a folder nor a full version such as %s", name, Version)
	case err != nil:
		return Source{}, err
	case !info.IsDir():
		return Source{}, fmt.Errorf("%s is a file; unpack a release archive first, or give one kubelet with --kubelet", name)
	case moduleLine.Match(goMod):
		return fromCheckout(ctx, name)
	}
	return fromFolder(ctx, name)
}

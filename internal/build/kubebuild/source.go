package kubebuild

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
)

// oldest is the first release with sidecars on by default, which the suites use.
var oldest = version.MajorMinor(1, 29)

// maxSkew is how many minor releases a kubelet may be behind its API server.
const maxSkew = 3

var versionPattern = regexp.MustCompile(`^v?\d+\.\d+\.\d+(-[0-9A-Za-z.]+)?$`)

// Source is a Kubernetes that has been checked, but not yet fetched or built.
type Source struct {
	Version string
	Release func(context.Context, cache.Dir, *progress.Log) (Release, error)
}

// Resolve reads what --kubernetes names: a checkout, a folder of release
// binaries, or a version. The empty string is the pinned release. It is quick.
func Resolve(ctx context.Context, name string) (Source, error) {
	source, err := resolve(ctx, name)
	if err != nil {
		return Source{}, err
	}
	if v, err := version.ParseSemantic(source.Version); err != nil || v.Major() != 1 || v.Minor() < oldest.Minor() {
		return Source{}, fmt.Errorf("%s is not supported; the suites need Kubernetes %s or a later 1.x", source.Version, oldest)
	}
	return source, nil
}

func resolve(ctx context.Context, name string) (Source, error) {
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
	case isCheckout(name):
		return fromCheckout(ctx, name)
	}
	return fromFolder(ctx, name)
}

// CheckSkew returns why a kubelet may not join a control plane, or nil.
func CheckSkew(kubelet, controlPlane string) error {
	k, kubeletErr := version.ParseGeneric(kubelet)
	c, controlPlaneErr := version.ParseGeneric(controlPlane)
	switch err := errors.Join(kubeletErr, controlPlaneErr); {
	case err != nil:
		return err
	case k.Major() != c.Major() || k.Minor() > c.Minor():
		return fmt.Errorf("kubelet %s is newer than the control plane, %s; choose a newer one with --kubernetes", kubelet, controlPlane)
	case k.Minor()+maxSkew < c.Minor():
		return fmt.Errorf("kubelet %s is more than %d minor releases behind the control plane, %s; choose an older one with --kubernetes", kubelet, maxSkew, controlPlane)
	case k.Minor() < oldest.Minor():
		return fmt.Errorf("kubelet %s is not supported; the suites need %s or later", kubelet, oldest)
	}
	return nil
}

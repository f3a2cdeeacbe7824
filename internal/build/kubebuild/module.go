// Package kubebuild gets the programs of a Kubernetes release: from the Go
// modules that podproof pins, or from a version, folder or checkout of the user's.
package kubebuild

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/podproof/podproof"
	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/gobuild"
)

// Version is the Kubernetes release that go.mod pins.
const Version = "v1.37.2"

// KubernetesModule is the path of Kubernetes' main module.
const KubernetesModule = "k8s.io/kubernetes"

var goEnv = gobuild.Env(runtime.GOARCH)

// Module is a Go module that can build Kubernetes.
type Module struct {
	Dir string
	// Version is what its programs are stamped with.
	Version string
	// env overrides goEnv.
	env []string
}

// Cached returns the folder of a build, and calls build to fill it if the cache
// lacks it, with a scratch module that has podproof's pins. A build is known by
// the pins, the compiler, its flags and further inputs.
func Cached(ctx context.Context, store cache.Dir, name string, inputs []string, build func(m Module, dir string) error) (string, error) {
	return cached(ctx, store, name, inputs, pinnedIn, build)
}

// CachedRelease is Cached with a scratch module that requires any release.
func CachedRelease(ctx context.Context, store cache.Dir, version, name string, inputs []string, build func(m Module, dir string) error) (string, error) {
	if version == Version {
		return Cached(ctx, store, name, inputs, build)
	}
	return cached(ctx, store, name+"-"+version, inputs, func(dir string) (Module, error) { return releaseIn(ctx, version, dir) }, build)
}

func cached(ctx context.Context, store cache.Dir, name string, inputs []string, moduleIn func(dir string) (Module, error), build func(m Module, dir string) error) (string, error) {
	entry, err := EntryName(ctx, name, inputs)
	if err != nil {
		return "", err
	}
	return store.Ensure(ctx, entry, func(dir string) error {
		m, err := moduleIn(filepath.Join(dir, "module"))
		if err != nil {
			return err
		}
		if err := build(m, dir); err != nil {
			return err
		}
		return os.RemoveAll(m.Dir)
	})
}

func pinnedIn(dir string) (Module, error) {
	m := Module{Dir: dir, Version: Version}
	return m, errors.Join(m.WriteFile("go.mod", pin("go.mod")), m.WriteFile("go.sum", pin("go.sum")))
}

// WithModule lends a scratch module that has podproof's pins.
func WithModule(use func(Module) error) error {
	dir, err := os.MkdirTemp("", "podproof-module-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	m, err := pinnedIn(dir)
	if err != nil {
		return err
	}
	return use(m)
}

// EntryName returns the cache's name for what Cached builds.
func EntryName(ctx context.Context, name string, inputs []string) (string, error) {
	compiler, err := command.Run(ctx, "go", "env", "GOVERSION")
	common := []string{pin("go.sum"), compiler, strings.Join(goEnv, " "), linkerFlags(Version)}
	return name + "-" + cache.Key(append(common, inputs...)...), err
}

func pin(name string) string {
	content, _ := podproof.Files.ReadFile(name) // The compiler embedded it.
	return string(content)
}

// WriteFile adds a file to the module.
func (m Module) WriteFile(name, content string) error {
	path := filepath.Join(m.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

// Go runs the go command in the module.
func (m Module) Go(ctx context.Context, args ...string) (string, error) {
	cmd := command.New(ctx, "go", args...)
	cmd.Dir = m.Dir
	cmd.Env = slices.Concat(os.Environ(), goEnv, m.env)
	return command.Output(cmd)
}

// goJSON runs the go command in a module, and decodes what it prints.
func goJSON[T any](ctx context.Context, m Module, args ...string) (answer T, err error) {
	out, err := m.Go(ctx, args...)
	if err == nil {
		err = json.Unmarshal([]byte(out), &answer)
	}
	return answer, err
}

// Upstream returns the source of the Kubernetes that the module pins.
func (m Module) Upstream(ctx context.Context) (fs.FS, error) {
	dir, err := m.UpstreamDir(ctx)
	return os.DirFS(dir), err
}

// UpstreamDir returns where that source is.
func (m Module) UpstreamDir(ctx context.Context) (string, error) {
	downloaded, err := goJSON[struct{ Dir string }](ctx, m, "mod", "download", "-json", KubernetesModule)
	return downloaded.Dir, err
}

// Build compiles a main package into the file out.
func (m Module) Build(ctx context.Context, pkg, out string, flags ...string) error {
	_, err := m.Go(ctx, slices.Concat([]string{"build", "-ldflags", linkerFlags(m.Version), "-o", out}, flags, []string{pkg})...)
	return err
}

func linkerFlags(stamp string) string {
	v := version.MustParseSemantic(stamp)
	flags := []string{"-s", "-w"}
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		flags = append(flags, fmt.Sprintf("-X %[1]s.gitVersion=%[2]s -X %[1]s.gitMajor=%[3]d -X %[1]s.gitMinor=%[4]d", pkg, stamp, v.Major(), v.Minor()))
	}
	return strings.Join(flags, " ")
}

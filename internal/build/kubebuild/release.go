package kubebuild

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
)

// Release is a folder with every program that a node image needs.
type Release struct {
	Version string
	Dir     string
}

// Path returns where the release keeps a program.
func (r Release) Path(program string) string {
	return filepath.Join(r.Dir, program)
}

// pauseSource is the program that holds a pod's namespaces open.
const pauseSource = `package main

import (
	"os"
	"os/signal"
	"syscall"
)

func main() {
	signal.Ignore(syscall.SIGCHLD) // The kernel then reaps orphans.
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM)
	<-stop
}
`

// program is a main package, and the name of its binary.
type program struct{ name, pkg string }

// kubernetesPrograms are what a release brings, and supportPrograms what
// podproof adds to every release.
var (
	kubernetesPrograms = []program{
		{"kube-apiserver", KubernetesModule + "/cmd/kube-apiserver"},
		{"kube-controller-manager", KubernetesModule + "/cmd/kube-controller-manager"},
		{"kube-scheduler", KubernetesModule + "/cmd/kube-scheduler"},
		{"kubelet", KubernetesModule + "/cmd/kubelet"},
		{"kubeadm", KubernetesModule + "/cmd/kubeadm"},
		{"kubectl", KubernetesModule + "/cmd/kubectl"},
	}
	supportPrograms = []program{{"etcd", "go.etcd.io/etcd/server/v3"}, {"pause", "./pause"}}
)

// Pinned returns the pinned release, from the cache if it is there.
func Pinned(ctx context.Context, store cache.Dir, log *progress.Log) (Release, error) {
	dir, err := buildPinned(ctx, store, log, "kubernetes", slices.Concat(kubernetesPrograms, supportPrograms))
	return Release{Version: Version, Dir: dir}, err
}

func buildPinned(ctx context.Context, store cache.Dir, log *progress.Log, name string, programs []program) (string, error) {
	return Cached(ctx, store, name, []string{pauseSource, fmt.Sprint(programs)}, func(m Module, dir string) error {
		if err := m.WriteFile("pause/main.go", pauseSource); err != nil {
			return err
		}
		return m.buildAll(ctx, log, programs, dir)
	})
}

func (m Module) buildAll(ctx context.Context, log *progress.Log, programs []program, dir string) error {
	if len(programs) > len(supportPrograms) {
		log.Printf("Building Kubernetes %s. The first time takes up to 10 minutes on 2 cores.", m.Version)
	}
	for i, p := range programs {
		step := fmt.Sprintf("Compiling %s (%d of %d)", p.name, i+1, len(programs))
		if err := log.Step(step, func() error { return m.Build(ctx, p.pkg, filepath.Join(dir, p.name)) }); err != nil {
			return err
		}
	}
	return nil
}

// assemble makes a release of Kubernetes' programs in a folder, and podproof's own.
func assemble(ctx context.Context, store cache.Dir, log *progress.Log, version, from string) (Release, error) {
	support, err := buildPinned(ctx, store, log, "support", supportPrograms)
	if err != nil {
		return Release{}, err
	}
	files, inputs := map[string]string{}, []string{version}
	for _, p := range slices.Concat(kubernetesPrograms, supportPrograms) {
		files[p.name] = cmp.Or(findProgram(support, p.name), findProgram(from, p.name))
		digest, err := cache.FileKey(files[p.name])
		if err != nil {
			return Release{}, fmt.Errorf("%s: %w", p.name, err)
		}
		inputs = append(inputs, digest)
	}
	dir, err := store.Ensure(ctx, "release-"+cache.Key(inputs...), func(dir string) error {
		for name, file := range files {
			// A copy, since the user may rebuild the original in place.
			content, err := os.ReadFile(file)
			if err != nil {
				return err
			}
			if err := os.WriteFile(filepath.Join(dir, name), content, 0o755); err != nil {
				return err
			}
		}
		return nil
	})
	return Release{Version: version, Dir: dir}, err
}

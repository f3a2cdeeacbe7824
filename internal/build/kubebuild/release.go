package kubebuild

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

// etcdSource lets one etcd serve every release. Older kubeadms pass
// experimental flags that it no longer has, and no spec needs.
const etcdSource = `package main

import (
	"os"
	"slices"
	"strings"

	"go.etcd.io/etcd/server/v3/etcdmain"
)

func main() {
	os.Args = slices.DeleteFunc(os.Args, func(arg string) bool { return strings.HasPrefix(arg, "--experimental-") })
	etcdmain.Main(os.Args)
}
`

// kubernetesPrograms are what a release brings, and supportPrograms what
// podproof adds to every release.
var (
	kubernetesPrograms = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kubeadm", "kubectl"}
	supportPrograms    = []string{"etcd", "pause"}
	supportSources     = map[string]string{"etcd": etcdSource, "pause": pauseSource}
	allPrograms        = slices.Concat(kubernetesPrograms, supportPrograms)
)

const pinnedName = "kubernetes"

// Pinned returns the pinned release as it is compiled here, from the cache if it is there.
func Pinned(ctx context.Context, store cache.Dir, log *progress.Log) (Release, error) {
	dir, err := buildPinned(ctx, store, log, pinnedName, allPrograms)
	return Release{Version: Version, Dir: dir}, err
}

func pinnedInputs(programs []string) []string {
	return append([]string{fmt.Sprint(supportSources)}, programs...)
}

func buildPinned(ctx context.Context, store cache.Dir, log *progress.Log, name string, programs []string) (string, error) {
	return Cached(ctx, store, name, pinnedInputs(programs), func(m Module, dir string) error {
		for program, source := range supportSources {
			if err := m.WriteFile(program+"/main.go", source); err != nil {
				return err
			}
		}
		return m.buildAll(ctx, log, programs, dir)
	})
}

// buildAll runs Go once, so that one program is compiled while another is linked.
func (m Module) buildAll(ctx context.Context, log *progress.Log, programs []string, dir string) error {
	step := "Compiling " + strings.Join(programs, " and ")
	if len(programs) > len(supportPrograms) {
		step = "Compiling Kubernetes " + m.Version
		log.Printf("The first build of Kubernetes takes up to 10 minutes on 2 cores.")
	}
	args := []string{"build", "-ldflags", linkerFlags(m.Version), "-o", dir + string(filepath.Separator)}
	for _, program := range programs {
		if supportSources[program] != "" {
			args = append(args, "./"+program)
		} else {
			args = append(args, KubernetesModule+"/cmd/"+program)
		}
	}
	return log.Step(step, func() error {
		_, err := m.Go(ctx, args...)
		return err
	})
}

// assemble makes a release of Kubernetes' programs in a folder, and podproof's own.
func assemble(ctx context.Context, store cache.Dir, log *progress.Log, version, from string) (Release, error) {
	support, err := buildPinned(ctx, store, log, "support", supportPrograms)
	if err != nil {
		return Release{}, err
	}
	files, inputs := map[string]string{}, []string{version}
	for _, p := range allPrograms {
		files[p] = cmp.Or(findProgram(support, p), findProgram(from, p))
		digest, err := cache.FileKey(files[p])
		if err != nil {
			return Release{}, fmt.Errorf("%s: %w", p, err)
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

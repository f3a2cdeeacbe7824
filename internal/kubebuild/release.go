package kubebuild

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/podproof/podproof/internal/cache"
	"github.com/podproof/podproof/internal/progress"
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

var programs = []struct{ name, pkg string }{
	{"kube-apiserver", KubernetesModule + "/cmd/kube-apiserver"},
	{"kube-controller-manager", KubernetesModule + "/cmd/kube-controller-manager"},
	{"kube-scheduler", KubernetesModule + "/cmd/kube-scheduler"},
	{"kubelet", KubernetesModule + "/cmd/kubelet"},
	{"kubeadm", KubernetesModule + "/cmd/kubeadm"},
	{"kubectl", KubernetesModule + "/cmd/kubectl"},
	{"etcd", "go.etcd.io/etcd/server/v3"},
	{"pause", "./pause"},
}

// Pinned returns the pinned release, from the cache if it is there.
func Pinned(ctx context.Context, store cache.Dir, log *progress.Log) (Release, error) {
	key, err := Key(ctx, pauseSource, fmt.Sprint(programs))
	if err != nil {
		return Release{}, err
	}
	dir, err := store.Ensure(ctx, "kubernetes-"+key, func(dir string) error {
		log.Printf("Building Kubernetes %s. This happens once, and takes up to 10 minutes on 2 cores.", Version)
		return WithModule(dir, func(m Module) error {
			if err := m.WriteFile("pause/main.go", pauseSource); err != nil {
				return err
			}
			for i, p := range programs {
				step := fmt.Sprintf("Compiling %s (%d of %d)", p.name, i+1, len(programs))
				if err := log.Step(step, func() error { return m.Build(ctx, p.pkg, filepath.Join(dir, p.name)) }); err != nil {
					return err
				}
			}
			return nil
		})
	})
	return Release{Version: Version, Dir: dir}, err
}

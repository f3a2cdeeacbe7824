// Package addons compiles what gives a cluster Services, DNS and volumes: Kubernetes' kube-proxy, CoreDNS, and a
// provisioner of podproof's. CoreDNS has pins of its own, so that it changes none of Kubernetes' dependencies.
// `go mod tidy -modfile coredns.mod`, in a module with coreDNSSource, updates those.
package addons

import (
	"context"
	_ "embed"
	"errors"
	"path/filepath"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/build/kubebuild"
)

var (
	//go:embed coredns.mod
	coreDNSMod string
	//go:embed coredns.sum
	coreDNSSum string
	//go:embed provisioner/main.go
	provisionerSource string
)

// coreDNSSource leaves out the plugins that a cluster with no other network does not use.
const coreDNSSource = `package main

import (
	"github.com/coredns/coredns/coremain"
	_ "github.com/coredns/coredns/plugin/errors"
	_ "github.com/coredns/coredns/plugin/kubernetes"
	_ "github.com/coredns/coredns/plugin/loadbalance"
	_ "github.com/coredns/coredns/plugin/template"
)

func main() { coremain.Run() }
`

// Programs are the paths of the add-ons on the host.
type Programs struct{ KubeProxy, CoreDNS, Provisioner string }

// Build returns the add-ons, from the cache if they are there.
func Build(ctx context.Context, store cache.Dir, log *progress.Log) (p Programs, err error) {
	dir, err := kubebuild.Cached(ctx, store, "addons", []string{coreDNSSum, coreDNSSource, provisionerSource}, func(m kubebuild.Module, dir string) error {
		return log.Step("Compiling kube-proxy and CoreDNS", func() error { return compile(ctx, m, in(dir)) })
	})
	return in(dir), err
}

func in(dir string) Programs {
	return Programs{filepath.Join(dir, "kube-proxy"), filepath.Join(dir, "coredns"), filepath.Join(dir, "provisioner")}
}

func compile(ctx context.Context, pinned kubebuild.Module, p Programs) error {
	dns := kubebuild.Module{Dir: filepath.Join(pinned.Dir, "coredns"), Version: pinned.Version}
	err := errors.Join(pinned.WriteFile("provisioner/main.go", provisionerSource),
		dns.WriteFile("go.mod", coreDNSMod), dns.WriteFile("go.sum", coreDNSSum), dns.WriteFile("main.go", coreDNSSource))
	if err != nil {
		return err
	}
	return errors.Join(pinned.Build(ctx, kubebuild.KubernetesModule+"/cmd/kube-proxy", p.KubeProxy), pinned.Build(ctx, "./provisioner", p.Provisioner), dns.Build(ctx, ".", p.CoreDNS))
}

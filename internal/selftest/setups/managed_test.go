package setups

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/provision/cluster"
	"github.com/podproof/podproof/internal/provision/engine"
)

// TestExistingCluster takes the path of an existing cluster, on one that is set up as managed ones are.
func TestExistingCluster(t *testing.T) {
	c := keptCluster(t, begin(t), "--kind-config", "testdata/managed.yaml")
	existing := c.Engine.InNetwork(*podproof, "run", "--kubeconfig", awkwardKubeconfig(t, c.Kubeconfig()),
		"--disrupt-nodes", "!node-role.kubernetes.io/control-plane", "--allow", "all-faults")
	on := func(args ...string) []string { return slices.Concat(existing, args) }

	t.Run("specs", func(t *testing.T) {
		rep := run(t, reportsOf(t), report.ExitOK, on("--focus", `generation\.(pressure-eviction|critical-preemption|node-shutdown|status)|reboot.restart-count`)...)
		expectResults(t, rep, map[string]guarantee.Result{
			"generation.pressure-eviction": guarantee.Held, "generation.critical-preemption": guarantee.Held, "generation.node-shutdown": guarantee.Held,
			"generation.status": guarantee.Held, "generation.status mirror": guarantee.NotApplicable,
			"reboot.restart-count": guarantee.Held, "reboot.restart-count static": guarantee.NotApplicable,
		})
		if want := []history.Feature{history.StaticPods}; !slices.Equal(rep.Features.Unsupported, want) {
			t.Errorf("the features are: %s; want only %v lacking", rep.Features, want)
		}
	})
	t.Run("drivers", func(t *testing.T) {
		const focus = "volume.cleaned-up kubelet-kill|generation.unschedulable"
		expectResults(t, run(t, reportsOf(t)+"-withheld", report.ExitOK, on("--focus", focus)...), map[string]guarantee.Result{"volume.cleaned-up": guarantee.NotApplicable})
		expectResults(t, run(t, reportsOf(t), report.ExitOK, on("--focus", focus, "--allow", "drivers")...), map[string]guarantee.Result{"volume.cleaned-up": guarantee.Held})
	})
	t.Run("faults-with-their-own-words", func(t *testing.T) {
		const focus = "reboot.unsynced-writes|crashpoint.pod-life kubelet-kill|partition.pods-keep-running"
		expectResults(t, run(t, reportsOf(t), report.ExitOK, on("--focus", focus)...), map[string]guarantee.Result{
			"reboot.unsynced-writes": guarantee.NotApplicable, "crashpoint.pod-life": guarantee.Held, "partition.pods-keep-running": guarantee.Held,
		})
	})

	t.Run("an-application", func(t *testing.T) {
		if rep := tryShop(t, report.ExitViolated, *podproof, "try", "--reuse", "--require-recovery"); rep.Application.Notices != nil {
			t.Errorf("it has the notices %q", rep.Application.Notices)
		}
	})

	t.Run("an-application-as-on-any-cluster", func(t *testing.T) {
		line := on()
		line[slices.Index(line, "run")] = "try"
		if notices := fmt.Sprint(tryShop(t, report.ExitOK, line...).Application.Notices); !strings.Contains(notices, `Left out ClusterRole "shop"`) {
			t.Errorf("it has the notices %s", notices)
		}
	})

	t.Run("in-cluster", func(t *testing.T) { runInCluster(t, c) })

	t.Run("a-false-claim", func(t *testing.T) {
		rep := run(t, reportsOf(t), report.ExitNoVerdict, on("--focus", "generation.status", "--claim", "StaticPods")...)
		expectResults(t, rep, map[string]guarantee.Result{"generation.status": guarantee.Inconclusive})
	})
}

// keptCluster makes a cluster that lasts as long as the test.
func keptCluster(t *testing.T, store cache.Dir, flags ...string) *cluster.Cluster {
	t.Helper()
	before, _ := cluster.Newest(store)
	c := &cluster.Cluster{}
	t.Cleanup(func() {
		if ctx := context.WithoutCancel(t.Context()); c.Engine != nil {
			check(t, c.Delete(ctx))
			check(t, c.Engine.Close(ctx))
		}
	})
	defer func() { // Even a run that fails may have kept it.
		if c.Record, _ = cluster.Newest(store); c.Name != before.Name {
			c.Engine = must(engine.Open(t.Context(), c.EngineKind, store))(t)
		}
	}()
	run(t, t.TempDir(), report.ExitOK, append([]string{*podproof, "run", "--keep", "--focus", "generation.unschedulable"}, flags...)...)
	return c
}

// awkwardKubeconfig has a relative path, a tls-server-name, and another cluster with the name of its context.
func awkwardKubeconfig(t *testing.T, from string) string {
	t.Helper()
	config, dir := must(clientcmd.LoadFromFile(from))(t), t.TempDir()
	context := config.Contexts[config.CurrentContext]
	intended := config.Clusters[context.Cluster]
	check(t, os.WriteFile(filepath.Join(dir, "ca.crt"), intended.CertificateAuthorityData, 0o600))
	intended.CertificateAuthority, intended.CertificateAuthorityData, intended.TLSServerName = "ca.crt", nil, "kubernetes"
	context.Cluster = "intended"
	config.Clusters = map[string]*clientcmdapi.Cluster{context.Cluster: intended, config.CurrentContext: {Server: decoy(t)}}
	file := filepath.Join(dir, "kubeconfig")
	check(t, clientcmd.WriteToFile(*config, file))
	return file
}

// decoy returns the URL of a server that is no cluster.
func decoy(t *testing.T) string {
	t.Helper()
	server := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	return server.URL
}

package interruption

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/provision/cluster"
	"github.com/podproof/podproof/internal/provision/engine"
	"github.com/podproof/podproof/internal/provision/host"
)

func store(t *testing.T) cache.Dir {
	t.Helper()
	dir, err := cache.Default()
	must(t, err)
	return dir
}

func records(t *testing.T) []cluster.Record {
	t.Helper()
	found, err := cluster.Records(store(t))
	must(t, err)
	return found
}

// present names the clusters that are on record, and the nodes that the engine holds.
func present(t *testing.T) (names []string) {
	t.Helper()
	ctx := context.Background() // The test's own has ended by its clean-up.
	eng, err := engine.Open(ctx, host.Inspect(ctx).Plan(nil).Engine, store(t))
	must(t, err)
	nodes, err := eng.Run(ctx, "ps", "--all", "--filter", "name=podproof-", "--format", "{{.Names}}")
	must(t, errors.Join(err, eng.Close(ctx)))
	for _, record := range records(t) {
		names = append(names, record.Name)
	}
	return append(names, slices.Sorted(strings.FieldsSeq(nodes))...)
}

// expectNoNewCluster holds a test, when it ends, to the clusters that there were before it.
func expectNoNewCluster(t *testing.T) {
	needProgram(t)
	before := present(t)
	t.Cleanup(func() {
		if after := present(t); !slices.Equal(after, before) {
			t.Errorf("there were %v, and now are %v", before, after)
		}
	})
}

// made is a cluster that a test had podproof make.
type made struct{ *cluster.Cluster }

func keep(t *testing.T, args ...string) made {
	t.Helper()
	if r := start(t, t.TempDir(), append([]string{"run", "--keep", "--focus", "policy-validation"}, args...)...); r.exitCode() != 0 {
		t.Fatal("no cluster came up")
	}
	k := newest(t)
	t.Cleanup(func() { must(t, k.Delete(context.Background())) })
	return k
}

func newest(t *testing.T) made {
	t.Helper()
	record := records(t)[0]
	eng, err := engine.Open(t.Context(), record.EngineKind, store(t))
	must(t, err)
	t.Cleanup(func() { must(t, eng.Close(context.Background())) })
	return made{&cluster.Cluster{Record: record, Engine: eng}}
}

func (k made) on(t *testing.T, node, script string) string {
	t.Helper()
	out, err := k.Engine.Run(t.Context(), "exec", node, "sh", "-c", script)
	must(t, err)
	return out
}

// restored reports whether a node has its kubelet, no fault and no lease.
func (k made) restored(t *testing.T, node string) bool {
	t.Helper()
	return k.on(t, node, "systemctl is-active kubelet; systemctl list-units --no-legend 'podproof-*'") == "active" &&
		k.on(t, k.ControlPlane(), "kubectl get leases -o name") == ""
}

func (k made) awaitNoNamespace(t *testing.T) {
	t.Helper()
	await(t, "the run's namespaces are gone", time.Minute, func() bool {
		return !strings.Contains(k.on(t, k.ControlPlane(), "kubectl get namespaces -o name"), "podproof-")
	})
}

// watchesEnded counts the watches of one namespace's pods that the API server has seen to their end.
func (k made) watchesEnded(t *testing.T) int {
	t.Helper()
	count, err := strconv.Atoi(k.on(t, k.ControlPlane(),
		`kubectl get --raw /metrics | awk '/^apiserver_request_total.*resource="pods".*scope="namespace".*verb="WATCH"/ {n += $NF} END {print n+0}'`))
	must(t, err)
	return count
}

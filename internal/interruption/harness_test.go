package interruption

import (
	"context"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/cache"
	"github.com/podproof/podproof/internal/cluster"
	"github.com/podproof/podproof/internal/engine"
)

var program = flag.String("podproof", "", "the podproof to interrupt")

const small = "--kind-config=../../kind-configs/small.yaml"

// run is a podproof that has been started.
type run struct {
	*testing.T
	cmd      *exec.Cmd
	dir, log string
}

func start(t *testing.T, dir string, args ...string) *run {
	t.Helper()
	if *program == "" {
		t.Skip("`make interruptions` runs this")
	}
	r := &run{T: t, dir: dir, log: filepath.Join(t.TempDir(), "output"), cmd: exec.Command(*program, append(args, "--artifacts", dir)...)}
	out, err := os.Create(r.log)
	must(t, err)
	r.cmd.Stdout, r.cmd.Stderr = out, out
	must(t, r.cmd.Start())
	t.Cleanup(func() {
		_ = r.cmd.Process.Signal(syscall.SIGTERM) // It has ended, unless the test failed.
		_, _ = r.cmd.Wait(), out.Close()
		if t.Failed() {
			t.Log(read(r.log))
		}
	})
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func await(t *testing.T, what string, limit time.Duration, met func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, limit, true, func(context.Context) (bool, error) { return met(), nil }) != nil {
		t.Fatalf("waited %s in vain until %s", limit, what)
	}
}

func (r *run) awaitOutput(text string) {
	r.Helper()
	await(r.T, "it prints "+text, 20*time.Minute, func() bool { return strings.Contains(read(r.log), text) })
}

// awaitHistory returns the first history of a guarantee to match.
func (r *run) awaitHistory(id string, match func(*history.History) bool) (h *history.History) {
	r.Helper()
	await(r.T, "a history of "+id+" gets that far", 5*time.Minute, func() bool {
		files, _ := filepath.Glob(filepath.Join(r.dir, report.HistoryPath(id, "*")))
		for _, file := range files {
			if h, _ = history.ReadFile(file); match(h) {
				return true
			}
		}
		return false
	})
	return h
}

func (r *run) exitCode() int {
	_ = r.cmd.Wait()
	return r.cmd.ProcessState.ExitCode()
}

// expectCutShort expects exit code 3 within 30 s of a moment, and a report that says why.
func (r *run) expectCutShort(since time.Time) {
	r.Helper()
	code, took := r.exitCode(), time.Since(since)
	r.Logf("exit code %d after %.1f s", code, took.Seconds())
	if problems := strings.Join(r.report().Problems, "\n"); code != report.ExitNoVerdict || took > 30*time.Second || !strings.Contains(problems, "cut short") {
		r.Errorf("want exit code 3 within 30 s, and a report that was cut short; its problems are %q", problems)
	}
}

func (r *run) report() *report.Report {
	r.Helper()
	rep, err := report.ReadFile(filepath.Join(r.dir, report.JSONFile))
	must(r.T, err)
	return rep
}

// specs counts the specs of the report by result.
func (r *run) specs() map[guarantee.Result]int {
	counts := map[guarantee.Result]int{}
	for _, e := range r.report().Guarantees {
		for _, spec := range e.Specs {
			if !e.Invariant || spec.Result == guarantee.Violated {
				counts[spec.Result]++
			}
		}
	}
	r.Log(counts)
	return counts
}

func records(t *testing.T) []cluster.Record {
	t.Helper()
	store, err := cache.Default()
	must(t, err)
	found, err := cluster.Records(store)
	must(t, err)
	return found
}

// expectNoNewCluster holds a test, when it ends, to the clusters that there were before it.
func expectNoNewCluster(t *testing.T) {
	before := len(records(t))
	t.Cleanup(func() {
		if after := records(t); len(after) != before {
			t.Errorf("there were %d clusters, and now are %v", before, after)
		}
	})
}

// kept is a cluster that the tests made.
type kept struct{ *cluster.Cluster }

func keep(t *testing.T, args ...string) kept {
	t.Helper()
	if r := start(t, t.TempDir(), append([]string{"run", "--keep", "--focus", "policy-validation"}, args...)...); r.exitCode() != 0 {
		t.Fatal("no cluster came up")
	}
	store, err := cache.Default()
	must(t, err)
	record := records(t)[0]
	eng, err := engine.Open(t.Context(), record.EngineKind, store)
	must(t, err)
	c := &cluster.Cluster{Record: record, Engine: eng}
	t.Cleanup(func() { must(t, errors.Join(c.Delete(context.Background()), eng.Close(context.Background()))) })
	return kept{c}
}

func (k kept) on(t *testing.T, node, script string) string {
	t.Helper()
	out, err := k.Engine.Run(t.Context(), "exec", node, "sh", "-c", script)
	must(t, err)
	return out
}

// restored reports whether a node has its kubelet, no fault and no lease.
func (k kept) restored(t *testing.T, node string) bool {
	t.Helper()
	return k.on(t, node, "systemctl is-active kubelet; systemctl list-units --no-legend 'podproof-*'") == "active" &&
		k.on(t, k.ControlPlane(), "kubectl get leases -o name") == ""
}

func (k kept) awaitNoNamespace(t *testing.T) {
	t.Helper()
	await(t, "the run's namespaces are gone", time.Minute, func() bool {
		return !strings.Contains(k.on(t, k.ControlPlane(), "kubectl get namespaces -o name"), "podproof-")
	})
}

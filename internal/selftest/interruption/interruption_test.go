package interruption

import (
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/provision/cluster"
)

// longFault holds a power cut for a minute.
const longFault = "runonce.node-loss"

func inFault(h *history.History) bool {
	return len(h.Faults) > 0 && time.Since(h.Faults[0].Begin.Time) > 3*time.Second
}

func ended(h *history.History) bool {
	return h.End != nil
}

// eachWay interrupts a run by each signal once it has got somewhere, and by a --timeout that runs out there.
func eachWay(t *testing.T, timeout time.Duration, args []string, reach func(*run), after func(*testing.T)) {
	for name, signal := range map[string]syscall.Signal{"Ctrl-C": syscall.SIGINT, "SIGTERM": syscall.SIGTERM, "timeout": 0} {
		t.Run(name, func(t *testing.T) {
			expectNoNewCluster(t)
			line, at := slices.Concat([]string{"run"}, args), time.Now().Add(timeout)
			if signal == 0 {
				line = append(line, "--timeout", timeout.String())
			}
			r := start(t, t.TempDir(), line...)
			if reach(r); signal != 0 {
				at = time.Now()
				must(t, r.cmd.Process.Signal(signal))
			}
			r.expectCutShort(at)
			after(t)
		})
	}
}

func TestInSetUp(t *testing.T) {
	eachWay(t, 10*time.Second, []string{small}, func(r *run) { r.awaitOutput("Creating cluster") }, func(*testing.T) {})
}

func TestInAFaultTheReportKeepsWhatHadFinished(t *testing.T) {
	expectNoNewCluster(t)
	const quick = "runonce.policy-validation"
	r := start(t, t.TempDir(), "run", small, "--focus", longFault, "--focus", quick)
	r.awaitHistory(quick, ended)
	r.awaitHistory(longFault, inFault)
	must(t, r.cmd.Process.Signal(syscall.SIGINT))
	r.expectCutShort(time.Now())
	if specs := r.specs(); specs[guarantee.Held] != 1 || specs[guarantee.Inconclusive] != 1 {
		t.Error("want the finished spec held, and the other inconclusive")
	}
}

// No process is left to undo the fault, so this waits out the node's own five minutes.
func TestEveryProcessIsKilledInAFault(t *testing.T) {
	expectNoNewCluster(t)
	if others := present(t); len(others) > 0 {
		t.Fatalf("this test runs `podproof clean`, which would remove %v", others)
	}
	r := start(t, t.TempDir(), "run", small, "--focus", longFault)
	node := r.awaitHistory(longFault, inFault).Faults[0].Node
	r.killAll()
	c, killed := newest(t), time.Now()
	await(t, "the kubelet is back by itself", 6*time.Minute, func() bool { return c.on(t, node, "systemctl is-active kubelet || true") == "active" })
	if took := time.Since(killed); took < 4*time.Minute {
		t.Errorf("the kubelet was back after %s, so not by the node's timer", took)
	}
	r.expectHistoryOpens()
	if out, err := exec.Command(*program, "clean").CombinedOutput(); err != nil || !strings.Contains(string(out), "Removed cluster "+c.Name) {
		t.Errorf("`podproof clean` did not remove %s: %v: %s", c.Name, err, out)
	}
}

func (r *run) expectHistoryOpens() {
	r.Helper()
	if check := start(r.T, r.TempDir(), "check", r.dir); check.exitCode() != report.ExitNoVerdict || !strings.Contains(read(check.log), longFault) {
		r.Error("its history does not open as one with no verdict")
	}
}

func TestOnAKeptCluster(t *testing.T) {
	k := keep(t, "--kind-config=testdata/three-workers.yaml")
	var node string
	midFault := func(r *run) { node = r.awaitHistory(longFault, inFault).Faults[0].Node }

	t.Run("in a fault", func(t *testing.T) {
		eachWay(t, 25*time.Second, []string{"--reuse", "--focus", longFault}, midFault, func(t *testing.T) {
			if !k.restored(t, node) {
				t.Errorf("%s is not as it was", node)
			}
			k.awaitNoNamespace(t)
		})
	})

	t.Run("SIGKILL in a fault", func(t *testing.T) {
		r := start(t, t.TempDir(), "run", "--reuse", "--focus", longFault)
		midFault(r)
		must(t, r.cmd.Process.Kill())
		await(t, "the node is back by itself", time.Minute, func() bool { return k.restored(t, node) })
		r.expectHistoryOpens()
		k.awaitNoNamespace(t)
	})

	t.Run("a full artifacts folder", func(t *testing.T) {
		r := start(t, mount(t, "size=64k"), "run", "--reuse", "--focus", "ports.conflict-rules")
		if r.exitCode() != report.ExitNoVerdict || !strings.Contains(read(r.log), "no space left on device") {
			t.Error("want exit code 3, and the cause")
		}
	})

	t.Run("a read-only artifacts folder", func(t *testing.T) {
		r := start(t, mount(t, "ro"), "run", "--reuse")
		if r.exitCode() != report.ExitUsage || !strings.Contains(read(r.log), "read-only file system") {
			t.Error("want exit code 2, and the cause")
		}
	})

	t.Run("a killed run's record", func(t *testing.T) {
		expectNoNewCluster(t)
		orphan, release, err := cluster.NewRecord(store(t), k.EngineKind, true)
		must(t, err)
		release()
		if r := start(t, t.TempDir(), "run", "--reuse", "--focus", "policy-validation"); r.exitCode() != 0 || !strings.Contains(read(r.log), "Deleting cluster "+orphan.Name) {
			t.Errorf("want a pass that removes %s", orphan.Name)
		}
	})

	t.Run("watches expire", func(t *testing.T) {
		const id = "restart.ready-stays-ready"
		before := k.watchesEnded(t)
		r := start(t, t.TempDir(), "run", "--reuse", "--focus", id)
		if code, gaps := r.exitCode(), r.awaitHistory(id, ended).Gaps; code != 0 || len(gaps) > 0 {
			t.Errorf("exit code %d, and the gaps %v; want a pass with none", code, gaps)
		}
		// The last one ends with the spec.
		expired := k.watchesEnded(t) - before - 1
		if t.Logf("the watch of its pods expired %d times", expired); expired < 2 {
			t.Error("want that at least twice")
		}
	})

	t.Run("the API server restarts", func(t *testing.T) {
		r := start(t, t.TempDir(), "run", "--reuse", "--focus", "restart.ready-stays-ready|restart.containers-survive")
		node = r.awaitHistory("restart.ready-stays-ready", func(h *history.History) bool { return len(h.Journal) > 10 }).Header.Nodes[0]
		k.on(t, k.ControlPlane(), `kill -KILL "$(pidof kube-apiserver)"`)
		code, specs := r.exitCode(), r.specs()
		if specs[guarantee.Held]+specs[guarantee.Inconclusive] != 2 || specs[guarantee.Violated] > 0 || (code == 0) != (specs[guarantee.Held] == 2) {
			t.Errorf("exit code %d; want each spec held or inconclusive", code)
		}
		await(t, "the node is restored", 30*time.Second, func() bool { return k.restored(t, node) })
	})

	// This comes last, as the cluster does not get over it.
	t.Run("workers die", func(t *testing.T) {
		r := start(t, t.TempDir(), "run", "--reuse", "--procs", "1", "--focus", "restart.ready-stays-ready|priority.class-resolves|daemonset.port-conflict|daemonset.recovers")
		busy := r.awaitHistory("restart.ready-stays-ready", func(h *history.History) bool { return len(h.Journal) > 0 }).Header.Nodes[0]
		workers, err := k.Workers(t.Context())
		must(t, err)
		idle := slices.DeleteFunc(workers, func(name string) bool { return name == busy })[0]
		_, err = k.Engine.Run(t.Context(), "kill", busy, idle)
		must(t, err)
		if code, specs := r.exitCode(), r.specs(); code != report.ExitNoVerdict || specs[guarantee.Inconclusive] != 1 || specs[guarantee.Held] != 3 {
			t.Errorf("exit code %d; want 3, with only the dead worker's spec inconclusive", code)
		}
	})
}

func mount(t *testing.T, options string) string {
	dir := t.TempDir()
	must(t, exec.Command("mount", "-t", "tmpfs", "-o", options, "artifacts", dir).Run())
	t.Cleanup(func() { must(t, syscall.Unmount(dir, 0)) })
	return dir
}

// The first run is killed with its cluster up. The second removes that, and the third must leave the second's alone.
func TestRunsOnOneHost(t *testing.T) {
	expectNoNewCluster(t)
	args := []string{"try", "../../../examples/scenarios/100277.yaml"}
	killed := start(t, t.TempDir(), args...)
	killed.awaitOutput("Running 1 spec,")
	must(t, killed.cmd.Process.Kill())
	orphan := records(t)[0].Name

	second := start(t, t.TempDir(), args...)
	second.awaitOutput("Creating cluster")
	third := start(t, t.TempDir(), args...)
	if second.exitCode() != 0 || third.exitCode() != 0 {
		t.Error("two runs at once did not both pass")
	}
	if !strings.Contains(read(second.log), "Deleting cluster "+orphan) || strings.Contains(read(third.log), "a killed run left") {
		t.Errorf("want the second run, and it alone, to remove %s", orphan)
	}
}

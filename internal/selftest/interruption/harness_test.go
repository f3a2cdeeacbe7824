package interruption

import (
	"context"
	"encoding/xml"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2/reporters"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
)

var program = flag.String("podproof", "", "the podproof to interrupt")

const small = "--kind-config=../../../kind-configs/small.yaml"

// run is a podproof that has been started.
type run struct {
	*testing.T
	cmd      *exec.Cmd
	dir, log string
}

func needProgram(t *testing.T) {
	t.Helper()
	if *program == "" {
		t.Skip("`make interruptions` runs this")
	}
}

func start(t *testing.T, dir string, args ...string) *run {
	t.Helper()
	needProgram(t)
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
	var junit reporters.JUnitTestSuites
	if err := xml.Unmarshal([]byte(read(filepath.Join(r.dir, report.JUnitFile))), &junit); err != nil || junit.Errors == 0 {
		r.Errorf("want an error in %s, which has %d: %v", report.JUnitFile, junit.Errors, err)
	}
	for _, name := range []string{report.HTMLFile, report.MarkdownFile} {
		if !strings.Contains(read(filepath.Join(r.dir, name)), "cut short") {
			r.Errorf("%s does not say that the run was cut short", name)
		}
	}
}

// killAll kills a run and all that it started, and leaves none of them time to act on another's death.
func (r *run) killAll() {
	r.Helper()
	family := []int{r.cmd.Process.Pid}
	for i := 0; i < len(family); i++ {
		_ = syscall.Kill(family[i], syscall.SIGSTOP) // It may just have ended.
		children, _ := exec.Command("pgrep", "-P", strconv.Itoa(family[i])).Output()
		for child := range strings.FieldsSeq(string(children)) {
			pid, err := strconv.Atoi(child)
			must(r.T, err)
			family = append(family, pid)
		}
	}
	if len(family) == 1 {
		r.Error("found no process that the run started")
	}
	for _, pid := range family {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	r.exitCode()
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

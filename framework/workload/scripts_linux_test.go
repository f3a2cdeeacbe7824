package workload_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
)

// sandbox runs the scripts of a pod's first container in a folder that stands
// for its volume. bash stands for busybox, whose `read -t` plain sh lacks.
type sandbox struct {
	t   *testing.T
	dir string
	v1.Container
}

func newSandbox(t *testing.T, pod *workload.Pod) sandbox {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("it needs bash")
	}
	t.Parallel()
	spec := pod.Build("namespace", "busybox").Spec
	s := sandbox{t, t.TempDir(), slices.Concat(spec.InitContainers, spec.Containers)[0]}
	// A neighbour's start must not count as a run of this container.
	s.write("journal", "0.5 old-web "+s.Name+" 1 start\n")
	return s
}

func (s sandbox) write(name, content string) {
	s.t.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o644); err != nil {
		s.t.Fatal(err)
	}
}

func (s sandbox) start(command []string) *exec.Cmd {
	s.t.Helper()
	args := slices.Clone(command[1:])
	args[1] = strings.NewReplacer(s.VolumeMounts[0].MountPath, ".", "/tmp/run", "./run").Replace(args[1])
	ctx, cancel := context.WithTimeout(s.t.Context(), 30*time.Second)
	s.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "bash", append([]string{"--posix"}, args...)...)
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + os.Getenv("PATH"), "POD=web"}
	for _, e := range s.Env {
		if e.ValueFrom == nil {
			cmd.Env = append(cmd.Env, e.Name+"="+e.Value)
		}
	}
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	return cmd
}

func (s sandbox) expectExit(cmd *exec.Cmd, want int) {
	s.t.Helper()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != want {
		s.t.Errorf("it ended with %v, want exit code %d", err, want)
	}
}

// await waits for a file of the volume to be written.
func (s sandbox) await(name string) {
	s.t.Helper()
	if err := wait.PollUntilContextTimeout(s.t.Context(), 5*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
		info, err := os.Stat(filepath.Join(s.dir, name))
		return err == nil && info.Size() > 0, nil
	}); err != nil {
		s.t.Fatalf("waiting for %s: %v", name, err)
	}
}

// expectJournal expects the container's entries, each as its run, deed and detail.
func (s sandbox) expectJournal(want string) {
	s.t.Helper()
	content, err := os.ReadFile(filepath.Join(s.dir, "journal"))
	if err != nil {
		s.t.Fatal(err)
	}
	var entries []string
	for line := range strings.Lines(string(content)) {
		e, err := history.ParseEntry("worker", line)
		if err != nil {
			s.t.Fatal(err)
		}
		if e.Pod == "web" && e.Container == s.Name {
			entries = append(entries, strings.TrimSpace(fmt.Sprintf("%d %s %s", e.Run, e.Deed, e.Detail)))
		}
	}
	if got := strings.Join(entries, ", "); got != want {
		s.t.Errorf("the journal has %q, want %q", got, want)
	}
}

func TestTheLastExitCodeStandsForLaterRuns(t *testing.T) {
	s := newSandbox(t, workload.New("web", workload.Runs(1, 7)))
	for _, code := range []int{1, 7, 7} {
		s.expectExit(s.start(s.Command), code)
	}
	s.expectJournal("1 start, 1 exit 1, 2 start, 2 exit 7, 3 start, 3 exit 7")
}

func TestAnInitContainerSucceeds(t *testing.T) {
	s := newSandbox(t, workload.New("web").Init("setup"))
	s.expectExit(s.start(s.Command), 0)
	s.expectJournal("1 start, 1 exit 0")
}

func TestAContainerWaitsForSIGTERM(t *testing.T) {
	s := newSandbox(t, workload.New("web"))
	container := s.start(s.Command)
	s.await("run")
	if err := container.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	s.expectExit(container, 143)
	s.expectJournal("1 start, 1 term, 1 exit 143")
}

func TestALingeringContainerTurnsUnreadyAndExitsWhenTold(t *testing.T) {
	s := newSandbox(t, workload.New("web", workload.Lingers(), workload.Probe(history.ReadinessProbe, workload.Pass)))
	container := s.start(s.Command)
	s.await("run")
	s.expectExit(s.start(s.ReadinessProbe.Exec.Command), 0)
	if err := container.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	s.await("web.main.readiness-probe")
	s.expectExit(s.start(s.ReadinessProbe.Exec.Command), 1)
	s.write("order", "exit 5\n")
	if err := os.Rename(filepath.Join(s.dir, "order"), filepath.Join(s.dir, "web.main.order")); err != nil {
		t.Fatal(err)
	}
	s.expectExit(container, 5)
	s.expectJournal("1 start, 1 readiness-probe pass, 1 term, 1 readiness-probe fail, 1 exit 5")
}

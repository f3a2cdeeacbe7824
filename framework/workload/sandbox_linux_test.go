package workload_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/witness"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// built is the path of the witness.
var built string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "witness-")
	if err == nil {
		err = errors.Join(runWithWitness(dir, m), os.RemoveAll(dir))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithWitness(dir string, m *testing.M) error {
	if err := os.Setenv(cache.EnvVar, dir); err != nil {
		return err
	}
	program, err := witness.Binary(context.Background(), runtime.GOARCH)
	if err != nil {
		return err
	}
	built = filepath.Join(dir, protocol.Program)
	if err := os.WriteFile(built, program, 0o755); err != nil {
		return err
	}
	m.Run()
	return nil
}

// sandbox runs the commands of a pod's first container, with a folder for its volumes.
type sandbox struct {
	t   *testing.T
	dir string
	env []string
	// addresses has what stands for each of the pod's ports.
	addresses map[int32]string
	v1.Container
}

func newSandbox(t *testing.T, pod *workload.Pod) *sandbox {
	spec := pod.Build("namespace", "busybox").Spec
	s := &sandbox{t: t, dir: t.TempDir(), addresses: map[int32]string{}, Container: slices.Concat(spec.InitContainers, spec.Containers)[0]}
	s.must(os.Symlink(built, s.path(protocol.Program)))
	// A neighbour's start must not count as a run of this container.
	s.write("journal", "0.5 old-web "+s.Name+" 1 start\n")
	s.env = []string{"PATH=" + os.Getenv("PATH"), "POD=web", protocol.FillEnv + "=" + s.path("fill")}
	for _, e := range s.Env {
		switch e.Name {
		case protocol.ListenEnv:
			e.Value = s.onFreePorts(e.Value)
		case protocol.VolumesEnv:
			e.Value = strings.ReplaceAll(e.Value, " /volumes", " "+s.dir)
		}
		if e.ValueFrom == nil {
			s.env = append(s.env, e.Name+"="+e.Value)
		}
	}
	// Tests that listen take turns, so that none is given a port that another has only chosen.
	if len(s.addresses) == 0 {
		t.Parallel()
	}
	return s
}

func (s *sandbox) onFreePorts(value string) string {
	listeners, err := protocol.ParseListeners(value)
	s.must(err)
	for i, l := range listeners {
		socket, err := net.Listen("tcp", "127.0.0.1:0")
		s.must(err)
		defer func() { s.must(socket.Close()) }()
		s.addresses[l.Port], listeners[i].Port = socket.Addr().String(), int32(socket.Addr().(*net.TCPAddr).Port)
	}
	return protocol.FormatListeners(listeners)
}

func (s *sandbox) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *sandbox) path(name string) string {
	return filepath.Join(s.dir, name)
}

func (s *sandbox) write(name, content string) {
	s.t.Helper()
	s.must(errors.Join(os.WriteFile(s.path("draft"), []byte(content), 0o644), os.Rename(s.path("draft"), s.path(name))))
}

// tell writes a file that controls the container, and rings its bell.
func (s *sandbox) tell(suffix, content string) {
	s.t.Helper()
	s.write("web."+s.Name+"."+suffix, content+"\n")
	pipe, err := os.OpenFile(s.path("web."+s.Name), os.O_RDWR, 0)
	s.must(err)
	_, err = pipe.WriteString("\n")
	s.must(errors.Join(err, pipe.Close()))
}

func (s *sandbox) start(command []string) *exec.Cmd {
	s.t.Helper()
	command = slices.Clone(command)
	for i, word := range command {
		if name, ok := strings.CutPrefix(word, s.VolumeMounts[0].MountPath+"/"); ok {
			command[i] = s.path(name)
		}
	}
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = s.env
	s.must(cmd.Start())
	s.t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // The test may have waited already.
	})
	return cmd
}

// run starts the container, and waits until it has journaled that.
func (s *sandbox) run(number int) *exec.Cmd {
	s.t.Helper()
	cmd := s.start(s.Command)
	s.awaitEntry(strconv.Itoa(number) + " start")
	return cmd
}

func (s *sandbox) terminate(container *exec.Cmd) {
	s.t.Helper()
	s.must(container.Process.Signal(syscall.SIGTERM))
}

func (s *sandbox) expectExit(cmd *exec.Cmd, want int) {
	s.t.Helper()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != want {
		s.t.Errorf("%q ended with %v, want exit code %d", cmd.Args, err, want)
	}
}

func (s *sandbox) await(what string, done func() bool) {
	s.t.Helper()
	if wait.PollUntilContextTimeout(s.t.Context(), 5*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) { return done(), nil }) != nil {
		s.t.Fatalf("gave up waiting for %s; the journal has %q", what, s.entries())
	}
}

func (s *sandbox) awaitEntry(entry string) {
	s.t.Helper()
	s.await(entry, func() bool { return slices.Contains(s.entries(), entry) })
}

// entries returns the container's, each as its run, action and detail.
func (s *sandbox) entries() (entries []string) {
	s.t.Helper()
	content, err := os.ReadFile(s.path("journal"))
	s.must(err)
	for line := range strings.Lines(string(content)) {
		e, err := history.ParseEntry("worker", line)
		s.must(err)
		if e.Pod == "web" && e.Container == s.Name {
			entries = append(entries, strings.TrimSpace(fmt.Sprintf("%d %s %s", e.Run, e.Deed, e.Detail)))
		}
	}
	return entries
}

func (s *sandbox) expectJournal(want string) {
	s.t.Helper()
	if got := strings.Join(s.entries(), ", "); got != want {
		s.t.Errorf("the journal has %q, want %q", got, want)
	}
}

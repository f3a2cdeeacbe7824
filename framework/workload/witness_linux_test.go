package workload_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/witness/protocol"
)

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

func TestAContainerHoldsItsPipeUntilSIGTERM(t *testing.T) {
	s := newSandbox(t, workload.New("web"))
	alive := func() bool {
		pipe, err := os.OpenFile(s.path("web.main"), os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return err == nil && pipe.Close() == nil
	}
	container := s.run(1)
	if !alive() {
		t.Error("its pipe has no reader")
	}
	s.terminate(container)
	s.expectExit(container, 143)
	if alive() {
		t.Error("its pipe still has a reader")
	}
	s.expectJournal("1 start, 1 term, 1 exit 143")
}

func TestALingeringContainerTurnsUnreadyAndExitsWhenTold(t *testing.T) {
	s := newSandbox(t, workload.New("web", workload.Lingers(), workload.Probe(history.ReadinessProbe, workload.Pass)))
	container := s.run(1)
	s.expectExit(s.start(s.ReadinessProbe.Exec.Command), 0)
	s.terminate(container)
	s.await("its new answer", func() bool {
		_, err := os.Stat(s.path("web.main.readiness-probe"))
		return err == nil
	})
	s.expectExit(s.start(s.ReadinessProbe.Exec.Command), 1)
	s.tell("order", "exit 5")
	s.expectExit(container, 5)
	s.expectJournal("1 start, 1 readiness-probe pass, 1 term, 1 readiness-probe fail, 1 exit 5")
}

func TestAContainerTakesMemory(t *testing.T) {
	s := newSandbox(t, workload.New("web"))
	s.run(1)
	s.tell("order", string(history.Fill)+" 2")
	s.awaitEntry("1 fill 2")
	info, err := os.Stat(s.path("fill"))
	if s.must(err); info.Size() != 2<<20 {
		t.Errorf("it took %d bytes", info.Size())
	}
}

func TestAProbeWaitsForItsOwnRun(t *testing.T) {
	s := newSandbox(t, workload.New("web", workload.Probe(history.StartupProbe, workload.Fail)))
	for run := 1; run <= 2; run++ {
		probe := s.start(s.StartupProbe.Exec.Command)
		container := s.run(run)
		s.expectExit(probe, 2-run)
		s.tell(string(history.StartupProbe), "pass")
		s.must(container.Process.Kill())
		s.expectExit(container, -1)
	}
	s.expectJournal("1 start, 1 startup-probe fail, 2 start, 2 startup-probe pass")
}

func TestExecHooksJournalBothEnds(t *testing.T) {
	const takes = 200 * time.Millisecond
	for name, c := range map[string]struct {
		option workload.Option
		code   int
		answer workload.Answer
		takes  time.Duration
	}{
		"at once":    {workload.Hook(history.PreStop, 0, workload.Pass), 0, workload.Pass, 0},
		"slow":       {workload.Hook(history.PreStop, takes, workload.Pass), 0, workload.Pass, takes},
		"failing":    {workload.Hook(history.PreStop, 0, workload.Fail), 1, workload.Fail, 0},
		"a command":  {workload.HookRunning(history.PreStop, "sh", "-c", "exit 3"), 3, workload.Fail, 0},
		"no program": {workload.HookRunning(history.PreStop, "no-such-program"), 125, workload.Fail, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSandbox(t, workload.New("web", c.option))
			s.run(1)
			began := time.Now()
			s.expectExit(s.start(s.Lifecycle.PreStop.Exec.Command), c.code)
			if took := time.Since(began); took < c.takes {
				t.Errorf("it took %s", took)
			}
			s.expectJournal(fmt.Sprint("1 start, 1 pre-stop begin, 1 pre-stop ", c.answer))
		})
	}
}

// passes acts as the kubelet does on a network probe.
func (s *sandbox) passes(handler v1.ProbeHandler) bool {
	s.t.Helper()
	switch {
	case handler.HTTPGet != nil:
		response, err := http.Get("http://" + s.addresses[handler.HTTPGet.Port.IntVal] + handler.HTTPGet.Path)
		s.must(err)
		s.must(response.Body.Close())
		return response.StatusCode < http.StatusBadRequest
	case handler.GRPC != nil:
		connection, err := grpc.NewClient(s.addresses[handler.GRPC.Port], grpc.WithTransportCredentials(insecure.NewCredentials()))
		s.must(err)
		answer, err := health.NewHealthClient(connection).Check(s.t.Context(), &health.HealthCheckRequest{})
		s.must(errors.Join(err, connection.Close()))
		return answer.Status == health.HealthCheckResponse_SERVING
	}
	connection, err := net.Dial("tcp", s.addresses[handler.TCPSocket.Port.IntVal])
	return err == nil && connection.Close() == nil
}

func TestHTTPAndGRPCProbesObeyAndLinger(t *testing.T) {
	for name, probe := range map[string]func(history.Action, workload.Answer) workload.Option{"http": workload.HTTPProbe, "grpc": workload.GRPCProbe} {
		t.Run(name, func(t *testing.T) {
			s := newSandbox(t, workload.New("web", workload.Lingers(), probe(history.ReadinessProbe, workload.Pass), probe(history.LivenessProbe, workload.Fail)))
			expect := func(ready, live bool) {
				t.Helper()
				if r, l := s.passes(s.ReadinessProbe.ProbeHandler), s.passes(s.LivenessProbe.ProbeHandler); r != ready || l != live {
					t.Errorf("ready is %t and live %t, want %t and %t", r, l, ready, live)
				}
			}
			container := s.run(1)
			expect(true, false)
			s.tell(string(history.LivenessProbe), "pass")
			s.terminate(container)
			// An order is obeyed only once SIGTERM has been dealt with.
			s.awaitEntry("1 term")
			s.tell("order", "fill 0")
			s.awaitEntry("1 fill 0")
			expect(false, true)
			s.expectJournal("1 start, 1 readiness-probe pass, 1 liveness-probe fail, 1 term, 1 fill 0, 1 readiness-probe fail, 1 liveness-probe pass")
		})
	}
}

func TestATCPProbeFailsByItsClosedPort(t *testing.T) {
	s := newSandbox(t, workload.New("web", workload.TCPProbe(history.StartupProbe, workload.Pass), workload.TCPProbe(history.LivenessProbe, workload.Fail)))
	s.run(1)
	if !s.passes(s.StartupProbe.ProbeHandler) || s.passes(s.LivenessProbe.ProbeHandler) {
		t.Error("the first answers are wrong")
	}
	s.awaitEntry("1 startup-probe pass")
	s.expectJournal("1 start, 1 startup-probe pass")
	for _, answer := range []workload.Answer{workload.Pass, workload.Fail, workload.Pass} {
		s.tell(string(history.LivenessProbe), string(answer))
		s.await(string(answer), func() bool { return s.passes(s.LivenessProbe.ProbeHandler) == (answer == workload.Pass) })
	}
	s.awaitEntry("1 liveness-probe pass")
	if slices.Contains(s.entries(), "1 liveness-probe fail") {
		t.Errorf("the journal has %q", s.entries())
	}
}

func TestHTTPHooksPass(t *testing.T) {
	s := newSandbox(t, workload.New("web", workload.HTTPHook(history.PostStart), workload.HTTPHook(history.PreStop)))
	s.run(1)
	if !s.passes(v1.ProbeHandler{HTTPGet: s.Lifecycle.PostStart.HTTPGet}) || !s.passes(v1.ProbeHandler{HTTPGet: s.Lifecycle.PreStop.HTTPGet}) {
		t.Error("a hook failed")
	}
	s.expectJournal("1 start, 1 post-start begin, 1 post-start pass, 1 pre-stop begin, 1 pre-stop pass")
}

func TestAnEmptyDirIsNewThenKeptThenLost(t *testing.T) {
	s := newSandbox(t, workload.New("web", workload.Runs(0, workload.Waits, 0)).EmptyDir("data", v1.StorageMediumDefault))
	s.must(os.Mkdir(s.path("data"), 0o755))
	s.expectExit(s.start(s.Command), 0)
	container := s.run(2)
	s.awaitEntry("2 volume kept:data")
	s.must(os.RemoveAll(s.path("data")))
	s.awaitEntry("2 volume lost:data")
	s.terminate(container)
	s.expectExit(container, 143)
	// With no folder, the marker cannot be written, as in a mount of a deleted one.
	s.expectExit(s.start(s.Command), 0)
	s.expectJournal("1 start, 1 volume new:data, 1 exit 0, 2 start, 2 volume kept:data, 2 volume lost:data, 2 term, 2 exit 143, " +
		"3 start, 3 volume new:data, 3 volume lost:data, 3 exit 0")
}

func TestAWitnessThatCannotStartJournalsNothing(t *testing.T) {
	s := newSandbox(t, workload.New("web"))
	s.expectExit(s.start(append(s.Command, "dance")), 125)
	env := s.env
	for _, bad := range []string{protocol.RunsEnv + "=soon", protocol.ListenEnv + "=:80", protocol.PodEnv + "="} {
		s.env = append(slices.Clone(env), bad)
		s.expectExit(s.start(s.Command), 125)
	}
	s.expectJournal("")
}

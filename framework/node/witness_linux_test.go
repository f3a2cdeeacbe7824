package node

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/witness"
)

// counting is a Shell with no standard input, as one from another module may be.
type counting struct {
	Shell
	runs int
}

func (c *counting) Run(ctx context.Context, script string, args ...string) (string, error) {
	c.runs++
	return c.Shell.Run(ctx, script, args...)
}

// truncating loses the end of its input.
var truncating = Exec{"sh", "-c", `head -c 100000 | "$@"`, "sh"}

func inFolder(root, namespace string, shell Shell) Workloads {
	return Workloads{node: Node{Name: "worker", Prefix: "run-", Shell: shell}, dir: filepath.Join(root, namespace)}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheWitnessOnANode(t *testing.T) {
	t.Setenv(cache.EnvVar, t.TempDir())
	local, stored := Exec{"env"}, "run-witness-"+witness.Digest()

	t.Run("is sent once", func(t *testing.T) {
		root, later := t.TempDir(), &counting{Shell: local}
		first := inFolder(root, "first", local)
		succeed(t, errors.Join(first.Prepare(t.Context()), first.Prepare(t.Context()), first.Remove(t.Context())))
		succeed(t, inFolder(root, "second", later).Prepare(t.Context()))
		kept, keptErr := os.Stat(filepath.Join(root, stored))
		linked, linkErr := os.Stat(filepath.Join(root, "second", "witness"))
		_, journalErr := os.Stat(filepath.Join(root, "second", "journal"))
		succeed(t, errors.Join(keptErr, linkErr, journalErr))
		if later.runs != 1 || !os.SameFile(kept, linked) {
			t.Errorf("it took %d commands, and is linked: %t", later.runs, os.SameFile(kept, linked))
		}
	})
	t.Run("goes through any shell", func(t *testing.T) {
		root := t.TempDir()
		succeed(t, inFolder(root, "mine", &counting{Shell: local}).Prepare(t.Context()))
		sent, err := os.ReadFile(filepath.Join(root, "mine", "witness"))
		want, wantErr := witness.Binary(t.Context(), runtime.GOARCH)
		if succeed(t, errors.Join(err, wantErr)); !slices.Equal(sent, want) {
			t.Error("it is another file")
		}
	})
	t.Run("is not kept if damaged", func(t *testing.T) {
		root := t.TempDir()
		err := inFolder(root, "mine", truncating).Prepare(t.Context())
		if left, _ := filepath.Glob(filepath.Join(root, "run-*")); err == nil || !strings.Contains(err.Error(), "SHA-256") || len(left) > 0 {
			t.Errorf("it gave %v and left %v", err, left)
		}
	})
	t.Run("must be able to run", func(t *testing.T) {
		root := t.TempDir()
		succeed(t, os.WriteFile(filepath.Join(root, stored), nil, 0o644))
		if err := inFolder(root, "mine", local).Prepare(t.Context()); err == nil || !strings.Contains(err.Error(), "noexec") {
			t.Errorf("it gave %v", err)
		}
	})
	t.Run("reads the runtime", func(t *testing.T) {
		root := t.TempDir()
		socket, err := net.Listen("unix", filepath.Join(root, "s"))
		succeed(t, err)
		server := grpc.NewServer()
		runtimeapi.RegisterRuntimeServiceServer(server, &fakeRuntime{})
		go func() { _ = server.Serve(socket) }() // It ends with Stop.
		defer server.Stop()

		w := inFolder(root, "mine", local)
		w.node.Description.Socket = "unix://" + socket.Addr().String()
		succeed(t, w.Prepare(t.Context()))
		both, err := w.RuntimeWithSandboxes(t.Context(), "mine")
		got := both.Containers
		if both.Sandboxes["web"] != 2 {
			t.Errorf("the live sandboxes are %v, want two of web", both.Sandboxes)
		}
		succeed(t, err)
		if want := []history.RuntimeContainer{
			{Pod: "web", Container: "main", ID: "ended", Exited: true, ExitCode: 137},
			{Pod: "web", Container: "main", ID: "running", Running: true},
			{Pod: "web", Container: "main", ID: "created"},
		}; !slices.Equal(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}

		// A container that is still there must not be left out in silence.
		sick := Workloads{node: w.node, dir: filepath.Join(root, "sick")}
		succeed(t, sick.Prepare(t.Context()))
		if got, err := sick.Runtime(t.Context(), "sick"); err == nil {
			t.Errorf("a failed status gave %+v", got)
		}
		// Only the whole node has that container among its own.
		if got, err := w.Runtime(t.Context(), ""); err == nil {
			t.Errorf("the whole node gave %+v", got)
		}
		server.Stop()
		if got, err := w.Runtime(t.Context(), "mine"); err == nil {
			t.Errorf("a stopped runtime gave %+v", got)
		}
	})
}

// fakeRuntime ignores filters, and has two containers that go as it is asked about them.
type fakeRuntime struct {
	runtimeapi.UnimplementedRuntimeServiceServer
	vanished atomic.Bool
}

func (*fakeRuntime) ListPodSandbox(context.Context, *runtimeapi.ListPodSandboxRequest) (*runtimeapi.ListPodSandboxResponse, error) {
	sandbox := func(namespace, uid string, state runtimeapi.PodSandboxState) *runtimeapi.PodSandbox {
		return &runtimeapi.PodSandbox{State: state, Labels: map[string]string{"io.kubernetes.pod.namespace": namespace, "io.kubernetes.pod.name": "web", "io.kubernetes.pod.uid": uid}}
	}
	const live, dead = runtimeapi.PodSandboxState_SANDBOX_READY, runtimeapi.PodSandboxState_SANDBOX_NOTREADY
	return &runtimeapi.ListPodSandboxResponse{Items: []*runtimeapi.PodSandbox{
		sandbox("mine", "a", live), sandbox("mine", "a", dead), sandbox("mine", "a", live), sandbox("mine", "b", live), sandbox("theirs", "a", live),
	}}, nil
}

func (f *fakeRuntime) ListContainers(context.Context, *runtimeapi.ListContainersRequest) (*runtimeapi.ListContainersResponse, error) {
	var list runtimeapi.ListContainersResponse
	add := func(namespace, id string, created int64, state runtimeapi.ContainerState) {
		list.Containers = append(list.Containers, &runtimeapi.Container{
			Id: id, CreatedAt: created, State: state, Metadata: &runtimeapi.ContainerMetadata{Name: "main"},
			Labels: map[string]string{"io.kubernetes.pod.namespace": namespace, "io.kubernetes.pod.name": "web"},
		})
	}
	add("mine", "running", 2, runtimeapi.ContainerState_CONTAINER_RUNNING)
	add("mine", "created", 3, runtimeapi.ContainerState_CONTAINER_CREATED)
	add("mine", "ended", 1, runtimeapi.ContainerState_CONTAINER_EXITED)
	add("mine", "removed", 0, runtimeapi.ContainerState_CONTAINER_EXITED)
	add("theirs", "foreign", 0, runtimeapi.ContainerState_CONTAINER_RUNNING)
	add("sick", "unreadable", 0, runtimeapi.ContainerState_CONTAINER_EXITED)
	if !f.vanished.Load() {
		add("mine", "vanishing", 0, runtimeapi.ContainerState_CONTAINER_EXITED)
	}
	return &list, nil
}

func (f *fakeRuntime) ContainerStatus(_ context.Context, r *runtimeapi.ContainerStatusRequest) (*runtimeapi.ContainerStatusResponse, error) {
	switch r.ContainerId {
	case "ended":
		return &runtimeapi.ContainerStatusResponse{Status: &runtimeapi.ContainerStatus{ExitCode: 137}}, nil
	case "removed":
		return nil, status.Error(codes.NotFound, "it is gone")
	case "vanishing":
		f.vanished.Store(true)
	}
	return nil, errors.New("something went wrong")
}

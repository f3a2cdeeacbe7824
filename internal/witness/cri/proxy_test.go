package cri

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// fakeRuntime has a container for any ID, in the pod web of the namespace of that name.
type fakeRuntime struct {
	runtimeapi.UnimplementedRuntimeServiceServer
	starts atomic.Int32
}

func (*fakeRuntime) ContainerStatus(_ context.Context, r *runtimeapi.ContainerStatusRequest) (*runtimeapi.ContainerStatusResponse, error) {
	labels := map[string]string{namespaceLabel: r.ContainerId, podLabel: "web", containerLabel: "main"}
	return &runtimeapi.ContainerStatusResponse{Status: &runtimeapi.ContainerStatus{Labels: labels}}, nil
}

func (f *fakeRuntime) StartContainer(context.Context, *runtimeapi.StartContainerRequest) (*runtimeapi.StartContainerResponse, error) {
	f.starts.Add(1)
	return &runtimeapi.StartContainerResponse{}, nil
}

type proxied struct {
	*testing.T
	dir     string
	runtime fakeRuntime
	kubelet runtimeapi.RuntimeServiceClient
}

func newProxied(t *testing.T, points ...protocol.CrashPoint) *proxied {
	t.Helper()
	dir, err := os.MkdirTemp("", "cri") // The path of a socket must be short.
	p := &proxied{T: t, dir: dir}
	p.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	encoded, err := json.Marshal(points)
	p.must(errors.Join(err, os.Mkdir(p.path(protocol.CrashDir), 0o755), os.WriteFile(p.path("journal"), nil, 0o644),
		os.WriteFile(p.path(protocol.CrashDir, protocol.PointsFile), encoded, 0o644)))
	listener, err := net.Listen("unix", p.path("runtime"))
	p.must(err)
	server := grpc.NewServer()
	runtimeapi.RegisterRuntimeServiceServer(server, &p.runtime)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	go func() { _ = Proxy(p.path("proxy"), p.path("runtime"), dir, "mine") }()
	p.await(func() bool { _, err := os.Stat(p.path("proxy")); return err == nil })
	connection, err := Connect(p.path("proxy"), grpc.WithDefaultCallOptions(grpc.WaitForReady(true)))
	p.must(err)
	t.Cleanup(func() { _ = connection.Close() })
	p.kubelet = runtimeapi.NewRuntimeServiceClient(connection)
	return p
}

func (p *proxied) must(err error) {
	if p.Helper(); err != nil {
		p.Fatal(err)
	}
}

func (p *proxied) path(name ...string) string { return filepath.Join(p.dir, filepath.Join(name...)) }

func (p *proxied) await(met func() bool) {
	for tick, end := time.Tick(time.Millisecond), time.Now().Add(time.Minute); !met(); <-tick {
		if time.Now().After(end) {
			p.Fatal("waited in vain")
		}
	}
}

func (p *proxied) journal() string {
	content, _ := os.ReadFile(p.path("journal"))
	return string(content)
}

func (p *proxied) start(ctx context.Context, id string) error {
	_, err := p.kubelet.StartContainer(ctx, &runtimeapi.StartContainerRequest{ContainerId: id})
	return err
}

func TestAHeldCallEndsAsTheSpecSays(t *testing.T) {
	pass := func(p *proxied, _ context.CancelFunc) { p.must(os.Rename(p.path(protocol.CrashDir), p.path("old"))) }
	fail := func(p *proxied, _ context.CancelFunc) {
		p.must(os.WriteFile(p.path(protocol.CrashDir, protocol.FailFile), nil, 0o644))
	}
	kill := func(_ *proxied, cancel context.CancelFunc) { cancel() }
	before, after := protocol.CrashPoint{Before: "StartContainer", Skip: 1}, protocol.CrashPoint{After: "StartContainer", Name: "web", Container: "main", Skip: 1}
	for name, tc := range map[string]struct {
		point  protocol.CrashPoint
		end    func(*proxied, context.CancelFunc)
		want   codes.Code
		starts int32
	}{
		"late":           {before, pass, codes.OK, 1},
		"failed":         {before, fail, codes.Unavailable, 0},
		"killed before":  {before, kill, codes.Canceled, 0},
		"answered late":  {after, pass, codes.OK, 1},
		"its reply lost": {after, fail, codes.Unavailable, 1},
		"killed after":   {after, kill, codes.Canceled, 1},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProxied(t, tc.point)
			p.must(errors.Join(p.start(t.Context(), "theirs"), p.start(t.Context(), "mine")))
			p.runtime.starts.Store(0)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			ended := make(chan error)
			go func() { ended <- p.start(ctx, "mine") }()
			p.await(func() bool { return strings.Contains(p.journal(), `"held"`) })
			tc.end(p, cancel)
			got := status.Code(<-ended)
			// The skipped call, the hold and the outcome. Other people's pods are in no line.
			p.await(func() bool { return strings.Count(p.journal(), "\n") == 3 })
			if starts := p.runtime.starts.Load(); got != tc.want || starts != tc.starts {
				t.Errorf("the call ended with %s after %d starts, want %s after %d", got, starts, tc.want, tc.starts)
			}
		})
	}
}

func TestTheProxyPassesOnRepliesAndErrors(t *testing.T) {
	p := newProxied(t)
	answer, err := p.kubelet.ContainerStatus(t.Context(), &runtimeapi.ContainerStatusRequest{ContainerId: "mine"})
	if err != nil || answer.Status.Labels[podLabel] != "web" {
		t.Errorf("the status is %v, %v", answer, err)
	}
	if _, err := p.kubelet.Version(t.Context(), &runtimeapi.VersionRequest{}); status.Code(err) != codes.Unimplemented {
		t.Errorf("a call that the runtime lacks ended with %v", err)
	}
	p.must(os.WriteFile(p.path(protocol.LacksFile), []byte("StartContainer\n"), 0o644))
	if err := p.start(t.Context(), "mine"); status.Code(err) != codes.Unimplemented || p.runtime.starts.Load() > 0 {
		t.Errorf("a call that it is to lack ended with %v", err)
	}
}

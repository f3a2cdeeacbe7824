package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"google.golang.org/grpc"
	health "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// listener answers one network probe or hook.
type listener struct {
	health.UnimplementedHealthServer
	protocol.Listener
	journal *journal
	// socket is nil while a TCP probe is to fail.
	socket  net.Listener
	serving bool
}

// listen opens the container's ports. What connects waits until the first update.
func listen(j *journal) ([]*listener, error) {
	wanted, err := protocol.ParseListeners(os.Getenv(protocol.ListenEnv))
	if err != nil {
		return nil, err
	}
	var listeners []*listener
	for _, w := range wanted {
		l := &listener{Listener: w, journal: j}
		if err := l.openOrClose(); err != nil {
			return nil, err
		}
		listeners = append(listeners, l)
	}
	return listeners, nil
}

// openOrClose fits the socket to the answer: a TCP probe can fail in no other way.
func (l *listener) openOrClose() (err error) {
	switch open := l.Speaks != protocol.TCP || l.journal.answer(l.Action, l.Answer) == pass; {
	case open && l.socket == nil:
		l.socket, err = net.Listen("tcp", fmt.Sprint(":", l.Port))
	case !open && l.socket != nil:
		err = l.socket.Close()
		l.socket, l.serving = nil, false
	}
	return err
}

// update has the listener answer as it now should.
func (l *listener) update() {
	if err := l.openOrClose(); err != nil {
		printError(err)
	}
	if socket := l.socket; socket != nil && !l.serving {
		l.serving = true
		go func() {
			if err := l.serve(socket); !errors.Is(err, net.ErrClosed) {
				printError(err)
			}
		}()
	}
}

func (l *listener) serve(socket net.Listener) error {
	switch l.Speaks {
	case protocol.HTTP:
		return http.Serve(socket, l)
	case protocol.GRPC:
		server := grpc.NewServer()
		health.RegisterHealthServer(server, l)
		return server.Serve(socket)
	}
	for {
		connection, err := socket.Accept()
		if err != nil {
			return err
		}
		// It has connected, so it has passed, whatever the answer has become.
		l.journal.log(l.Action, pass)
		_ = connection.Close()
	}
}

// ServeHTTP answers a probe, or passes a hook: the kubelet does not look at a hook's status.
func (l *listener) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if l.Action == postStart || l.Action == preStop {
		l.journal.log(l.Action, begin)
		if takes, unset := time.ParseDuration(os.Getenv(protocol.HookTakesEnv)); unset == nil {
			<-time.After(takes)
		}
		l.journal.log(l.Action, pass)
	} else if !l.journal.probe(l.Action, l.Answer) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

// Check answers a gRPC probe.
func (l *listener) Check(context.Context, *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
	return healthOf(l.journal.probe(l.Action, l.Answer)), nil
}

func healthOf(passes bool) *health.HealthCheckResponse {
	if passes {
		return &health.HealthCheckResponse{Status: health.HealthCheckResponse_SERVING}
	}
	return &health.HealthCheckResponse{Status: health.HealthCheckResponse_NOT_SERVING}
}

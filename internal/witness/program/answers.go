package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	health "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// serveAnswers opens the ports of protocol.AnswersEnv, if that is set.
func serveAnswers() error {
	if os.Getenv(protocol.AnswersEnv) == "" {
		return nil
	}
	pages := http.NewServeMux()
	pages.HandleFunc("/status/{code}", func(w http.ResponseWriter, r *http.Request) {
		code, _ := strconv.Atoi(r.PathValue("code")) // The server drops the connection for 0.
		w.WriteHeader(code)
	})
	pages.HandleFunc("/after/{duration}", func(w http.ResponseWriter, r *http.Request) {
		if pause(r.PathValue("duration"), pass) != nil {
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	pages.HandleFunc("/header/{name}", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(r.PathValue("name")) == "" {
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	var asked sync.Map
	// Each letter of a script, p or f, is the result of one request. After those, the results alternate, a pass first.
	pages.HandleFunc("/script/{letters}", func(w http.ResponseWriter, r *http.Request) {
		letters := r.PathValue("letters")
		count, _ := asked.LoadOrStore(letters, new(atomic.Int64))
		turn := int(count.(*atomic.Int64).Add(1)) - 1
		if turn < len(letters) && letters[turn] == 'f' || turn >= len(letters) && (turn-len(letters))%2 == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	services := grpc.NewServer()
	health.RegisterHealthServer(services, unnamedService{})
	for port, serve := range map[int]func(net.Listener) error{
		protocol.AnswersHTTP: func(l net.Listener) error { return http.Serve(l, pages) }, protocol.AnswersGRPC: services.Serve,
	} {
		socket, err := net.Listen("tcp", fmt.Sprint(":", port))
		if err != nil {
			return err
		}
		go func() { printError(serve(socket)) }()
	}
	return nil
}

type unnamedService struct {
	health.UnimplementedHealthServer
}

func (unnamedService) Check(_ context.Context, r *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
	return healthOf(r.Service == ""), nil
}

package workload

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// Answer is what a probe or a hook says.
type Answer string

// The answers.
const (
	Pass Answer = "pass"
	Fail Answer = "fail"
)

// ProbeTimeoutSeconds is long so that a busy machine cannot fail a probe.
const ProbeTimeoutSeconds = 60

// Probe adds an exec probe that journals each of its runs. kind is one of the
// probe actions of package history.
func Probe(kind history.Action, answer Answer) Option {
	return ProbeWith(kind, ProbeHandler(kind, answer))
}

// ProbeHandler is the action of Probe.
func ProbeHandler(kind history.Action, answer Answer) v1.ProbeHandler {
	return v1.ProbeHandler{Exec: &v1.ExecAction{Command: []string{program, protocol.Probe, string(kind), string(answer)}}}
}

// SlowHandler passes after some time, and is not journaled.
func SlowHandler(takes time.Duration) v1.ProbeHandler {
	return v1.ProbeHandler{Exec: &v1.ExecAction{Command: []string{program, protocol.Pause, takes.String(), string(Pass)}}}
}

// HTTPProbe is Probe over HTTP, which the container answers itself.
func HTTPProbe(kind history.Action, answer Answer) Option {
	return networkProbe(kind, answer, v1.ProbeHandler{HTTPGet: &v1.HTTPGetAction{}})
}

// GRPCProbe is Probe over gRPC, which the container answers itself.
func GRPCProbe(kind history.Action, answer Answer) Option {
	return networkProbe(kind, answer, v1.ProbeHandler{GRPC: &v1.GRPCAction{}})
}

// TCPProbe is Probe over TCP. It fails by finding its port closed, so only its passes are journaled.
func TCPProbe(kind history.Action, answer Answer) Option {
	return networkProbe(kind, answer, v1.ProbeHandler{TCPSocket: &v1.TCPSocketAction{}})
}

func networkProbe(kind history.Action, answer Answer, handler v1.ProbeHandler) Option {
	return func(c *v1.Container) {
		ProbeWith(kind, handler)(c)
		listenFor(c, kind, answer)
	}
}

// ProbeWith adds a probe that runs every second. One failure counts, except
// that a startup probe never gives up.
func ProbeWith(kind history.Action, handler v1.ProbeHandler) Option {
	return func(c *v1.Container) {
		probe := &v1.Probe{ProbeHandler: handler, PeriodSeconds: 1, TimeoutSeconds: ProbeTimeoutSeconds, FailureThreshold: 1}
		switch kind {
		case history.StartupProbe:
			probe.FailureThreshold = 100000
			c.StartupProbe = probe
		case history.ReadinessProbe:
			c.ReadinessProbe = probe
		case history.LivenessProbe:
			c.LivenessProbe = probe
		default:
			panic(fmt.Sprintf("%q is not a kind of probe", kind))
		}
	}
}

// probeOf returns a container's probe of a kind, or nil.
func probeOf(c *v1.Container, kind history.Action) *v1.Probe {
	switch kind {
	case history.StartupProbe:
		return c.StartupProbe
	case history.ReadinessProbe:
		return c.ReadinessProbe
	case history.LivenessProbe:
		return c.LivenessProbe
	}
	return nil
}

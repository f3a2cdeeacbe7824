// Package protocol is what the witness and the pods that run it must agree on.
// It is part of the witness, so it imports next to nothing.
package protocol

import (
	"fmt"
	"strings"
)

// Program is the name of the witness in the journal's folder.
const Program = "witness"

// AgentGroup is a group that only the agent is in, by which a partition knows to spare it. systemd leaves this number unused.
const AgentGroup = 60999

// The witness's commands. With none, it is a container's program.
const (
	// Probe takes an action, and the answer until a spec gives another.
	Probe = "probe"
	// Hook takes an action, "--" and any command.
	Hook = "hook"
	// Pause takes a duration, and then gives an answer.
	Pause = "pause"
	// Runtime takes the runtime's socket and a namespace, which is empty for all, and prints their containers and sandboxes.
	Runtime = "runtime"
	// Remove takes that socket, a namespace, a pod and a container, and removes the container's runs that have exited.
	Remove = "remove"
	// Owners takes that socket, and prints the pod of each sandbox and container.
	Owners = "owners"
	// Driver takes a kind of driver, its name, the node's name and the kubelet's root, and serves that kubelet.
	Driver = "driver"
	// PodResources takes the kubelet's root and a namespace, and prints the CPUs and devices of its pods.
	PodResources = "pod-resources"
	// Pods takes the same, and prints those pods as the kubelet's Pods API has them.
	Pods = "pods"
	// Proxy takes a socket to serve, that of the runtime, and a namespace.
	Proxy = "proxy"
	// DropWrites takes a folder and the image that is mounted there, and discards what has not been synced to it.
	DropWrites = "drop-writes"
	// Threads takes a number, and keeps that many threads.
	Threads = "threads"
	// Check does nothing, which shows that the witness can run.
	Check = "check"
	// Connect takes any addresses of the API server, and prints the settings of Agent.
	Connect = "connect"
	// Agent reads its settings, and serves a run on an existing cluster.
	Agent = "agent"
)

// The variables of a container.
const (
	PodEnv       = "POD"
	ContainerEnv = "CONTAINER"
	// RunsEnv has an exit code for each run, negative for one that waits.
	RunsEnv = "RUNS"
	// LingerEnv is set for a container that outlives SIGTERM.
	LingerEnv = "LINGER"
	// HookTakesEnv is how long an HTTP hook waits before it answers.
	HookTakesEnv = "PODPROOF_HOOK_TAKES"
	// ListenEnv has a Listener on each line.
	ListenEnv = "LISTEN"
	// VolumesEnv has a line for each emptyDir or claim: its name, a space and its path, which may be that of a block device.
	VolumesEnv = "PODPROOF_VOLUMES"
	// WantsDevicesEnv is set for a container that has asked for devices.
	WantsDevicesEnv = "PODPROOF_WANTS_DEVICES"
	// AnswersEnv is set for a container that answers at AnswersHTTP and AnswersGRPC.
	AnswersEnv = "PODPROOF_ANSWERS"
	// FillEnv moves the file that takes memory.
	FillEnv = "PODPROOF_FILL"
)

// The ports at which a request gets the answer that it asks for, and is not journaled. An HTTP request asks with its path:
// /status/CODE, /after/DURATION, or /header/NAME for a pass only if it has that header. A gRPC one fails if it names a service.
const (
	AnswersHTTP = 20080
	AnswersGRPC = 20081
)

// What a Listener speaks.
const (
	HTTP = "http"
	GRPC = "grpc"
	TCP  = "tcp"
)

// Listener answers one probe or hook. Each has a port of its own, since nothing
// else tells one TCP probe from another.
type Listener struct {
	Action string
	Speaks string
	Port   int32
	// Answer stands until a spec gives another.
	Answer string
}

// FormatListeners returns the value of ListenEnv.
func FormatListeners(listeners []Listener) string {
	var lines []string
	for _, l := range listeners {
		lines = append(lines, fmt.Sprintf("%s %s %d %s", l.Action, l.Speaks, l.Port, l.Answer))
	}
	return strings.Join(lines, "\n")
}

// ParseListeners reads the value of ListenEnv.
func ParseListeners(value string) ([]Listener, error) {
	var listeners []Listener
	for line := range strings.Lines(value) {
		var l Listener
		if _, err := fmt.Sscan(line, &l.Action, &l.Speaks, &l.Port, &l.Answer); err != nil {
			return nil, fmt.Errorf("%s has %q: %w", ListenEnv, line, err)
		}
		listeners = append(listeners, l)
	}
	return listeners, nil
}

package workload

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// firstPort is where the ports of a pod's listeners begin, below node ports and
// ephemeral ones. Two pods that listen on the host's network would clash.
const firstPort = 21000

// Listens has the container answer the network probes and HTTP hooks that it
// has so far, with a pass until a spec says otherwise. Their ports, paths and
// hosts are replaced.
func Listens() Option {
	return func(c *v1.Container) {
		for _, kind := range probesAndHooks {
			if _, listens := listenerOf(c, kind); !listens {
				listenFor(c, kind, Pass)
			}
		}
	}
}

// listenFor has the container answer a probe or hook, if that uses the network.
func listenFor(c *v1.Container, kind history.Action, answer Answer) {
	if speaks, _ := target(c, kind); speaks != "" {
		others := slices.DeleteFunc(listeners(c), func(l protocol.Listener) bool { return l.Action == string(kind) })
		port := firstPort + int32(slices.Index(probesAndHooks, kind))
		setListeners(c, append(others, protocol.Listener{Action: string(kind), Speaks: speaks, Port: port, Answer: string(answer)}))
	}
}

// target returns what a probe or hook speaks to its own pod, and on which port.
// The port is 0 if it has a name or is another host's.
func target(c *v1.Container, kind history.Action) (speaks string, port int32) {
	var handler v1.ProbeHandler
	if probe := probeOf(c, kind); probe != nil {
		handler = probe.ProbeHandler
	} else if hook := hookOf(c, kind); hook != nil {
		handler.HTTPGet = hook.HTTPGet
	}
	var host string
	switch {
	case handler.HTTPGet != nil:
		speaks, host, port = protocol.HTTP, handler.HTTPGet.Host, handler.HTTPGet.Port.IntVal
	case handler.TCPSocket != nil:
		speaks, host, port = protocol.TCP, handler.TCPSocket.Host, handler.TCPSocket.Port.IntVal
	case handler.GRPC != nil:
		speaks, port = protocol.GRPC, handler.GRPC.Port
	}
	if host != "" {
		return speaks, 0
	}
	return speaks, port
}

// listeners returns those of the container whose probe or hook has not been pointed elsewhere since.
func listeners(c *v1.Container) []protocol.Listener {
	all, _ := protocol.ParseListeners(getEnv(c, protocol.ListenEnv)) // In an old history it may be the user's own variable.
	return slices.DeleteFunc(all, func(l protocol.Listener) bool {
		speaks, port := target(c, history.Action(l.Action))
		return speaks != l.Speaks || port != l.Port
	})
}

// setListeners tells the container where to listen, and points its probes and hooks there.
func setListeners(c *v1.Container, all []protocol.Listener) {
	setEnv(c, protocol.ListenEnv, protocol.FormatListeners(all))
	for _, l := range all {
		var handler v1.ProbeHandler
		switch l.Speaks {
		case protocol.HTTP:
			handler.HTTPGet = &v1.HTTPGetAction{Path: "/" + l.Action, Port: intstr.FromInt32(l.Port)}
		case protocol.TCP:
			handler.TCPSocket = &v1.TCPSocketAction{Port: intstr.FromInt32(l.Port)}
		case protocol.GRPC:
			handler.GRPC = &v1.GRPCAction{Port: l.Port}
		}
		if probe := probeOf(c, history.Action(l.Action)); probe != nil {
			probe.ProbeHandler = handler
		} else {
			setHook(c, history.Action(l.Action), &v1.LifecycleHandler{HTTPGet: handler.HTTPGet})
		}
	}
}

// assignPorts gives each listener of a pod a port that nothing else in it
// declares or probes, since its containers share one network.
func assignPorts(containers []*v1.Container) {
	taken := map[int32]bool{}
	for _, c := range containers {
		for _, declared := range c.Ports {
			taken[declared.ContainerPort] = true
		}
		for _, kind := range probesAndHooks {
			if _, listens := listenerOf(c, kind); !listens {
				_, port := target(c, kind)
				taken[port] = true
			}
		}
	}
	next := int32(firstPort)
	for _, c := range containers {
		if !Journals(c) || getEnv(c, protocol.ListenEnv) == "" {
			continue
		}
		all := listeners(c)
		for i := range all {
			for taken[next] {
				next++
			}
			all[i].Port, taken[next] = next, true
		}
		setListeners(c, all)
	}
}

func listenerOf(c *v1.Container, kind history.Action) (protocol.Listener, bool) {
	for _, l := range listeners(c) {
		if l.Action == string(kind) {
			return l, true
		}
	}
	return protocol.Listener{}, false
}

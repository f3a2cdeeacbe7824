package ports

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/contest"
)

// claim describes a pod that asks for a port in one way.
type claim func(name string, port int32) *workload.Pod

func on(ip string, protocol v1.Protocol) claim {
	return func(name string, port int32) *workload.Pod {
		return workload.New(name, workload.HostPortOn(ip, port, protocol))
	}
}

// onHostNetwork names only a container port, which there is a host port.
func onHostNetwork(name string, port int32) *workload.Pod {
	return workload.New(name).With(func(p *v1.Pod) {
		p.Spec.HostNetwork = true
		p.Spec.Containers[0].Ports = []v1.ContainerPort{{ContainerPort: port}}
	})
}

func inSidecar(name string, port int32) *workload.Pod {
	return workload.New(name).Sidecar("sidecar", workload.HostPort(port))
}

func inInitContainer(name string, port int32) *workload.Pod {
	return workload.New(name).Init("init", workload.HostPort(port))
}

func inSecondContainer(name string, port int32) *workload.Pod {
	return workload.New(name).Container("second", workload.HostPort(port+100), workload.HostPort(port))
}

var anyTCP = on("", v1.ProtocolTCP)

var rules = []struct {
	name               string
	holder, challenger claim
}{
	{"same-port", anyTCP, anyTCP},
	{"same-port-udp", on("", v1.ProtocolUDP), on("", v1.ProtocolUDP)},
	{"other-protocol", anyTCP, on("", v1.ProtocolUDP)},
	{"same-ip", on("127.0.0.1", v1.ProtocolTCP), on("127.0.0.1", v1.ProtocolTCP)},
	{"other-ip", on("127.0.0.1", v1.ProtocolTCP), on("127.0.0.2", v1.ProtocolTCP)},
	{"wildcard-holds", on("0.0.0.0", v1.ProtocolTCP), on("127.0.0.1", v1.ProtocolTCP)},
	{"wildcard-asks", on("127.0.0.1", v1.ProtocolTCP), on("0.0.0.0", v1.ProtocolTCP)},
	{"host-network", onHostNetwork, anyTCP},
	{"second-container", inSecondContainer, anyTCP},
	{"sidecar-holds", inSidecar, anyTCP},
	{"sidecar-asks", anyTCP, inSidecar},
	{"init-container", inInitContainer, anyTCP},
}

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "ports.conflict-rules",
	Claim: "Protocol and host IP keep host ports apart, and 0.0.0.0 overlaps every IP. " +
		"Host-network and sidecar ports count; a plain init container's do not.",
}, framework.Spec{
	Name: "pairs", Workers: 1, Takes: 20 * time.Second,
	Cause: func(ctx context.Context, r *framework.Run) {
		var holders, challengers []*workload.Pod
		for i, rule := range rules {
			port := int32(8000 + i)
			holders = append(holders, rule.holder(rule.name+"-holder", port).On(r.Node().Name))
			challengers = append(challengers, rule.challenger(rule.name+"-challenger", port).On(r.Node().Name))
		}
		r.Start(ctx, holders...)
		r.Await(ctx, until.Decided(r.Create(ctx, challengers...)...))
		r.Node().Flush(ctx)
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		for _, rule := range rules {
			j.Case(rule.name, func(c *judge.Case) {
				challenge(c, rule.name+"-holder", rule.name+"-challenger").Judge(c)
			})
		}
	},
})

// challenge returns the contest between a new pod and one that was there first.
func challenge(c *judge.Case, holder, challenger string) contest.Contest {
	created := c.Pod(challenger).States[0]
	return contest.Contest{Holders: history.States{c.StateAt(c.Pod(holder), created.At)}, Batch: history.States{created}}
}

package node

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// faultLimit is longer than any spec keeps a fault in force.
const faultLimit = 5 * time.Minute

// Fault is a change that disrupts a node. Its scripts fail unless they can
// prove that it happened.
type Fault struct {
	Change
	// Simulated is set when it only imitates what it is named after.
	Simulated bool
	// Outage is set when it is meant to make the node unready.
	Outage bool
}

// FaultOf returns a fault of the table, ready to inject.
func FaultOf(f fault.Fault) Fault { return faultWith(f, fmt.Sprint("spared=", protocol.AgentGroup)) }

// faultWith sets shell variables before the fault's script.
func faultWith(f fault.Fault, variables string) Fault {
	script := variables + "\n" + f.Source()
	change := Change{Name: f.Name, Do: script + "\ninject", Undo: script + "\nundo", Limit: faultLimit, Hazard: guarantee.Hazard(f.Consent.Word)}
	return Fault{Change: change, Simulated: f.Simulated, Outage: f.Outage}
}

// KubeletRestart stops the kubelet with SIGTERM, and starts it on release.
func KubeletRestart() Fault { return FaultOf(fault.KubeletRestart) }

// KubeletKill stops the kubelet with SIGKILL, and starts it on release.
func KubeletKill() Fault { return FaultOf(fault.KubeletKill) }

// RuntimeRestart stops the container runtime, and starts it on release.
func RuntimeRestart() Fault { return FaultOf(fault.RuntimeRestart) }

// RuntimeKill stops the container runtime with SIGKILL, and starts it on release.
func RuntimeKill() Fault { return FaultOf(fault.RuntimeKill) }

// PowerCut kills the kubelet, the runtime and every pod at once, and keeps the disk.
func PowerCut() Fault { return FaultOf(fault.PowerCut) }

// Loss is a power cut that lasts until the control plane gives the node up.
func Loss() Fault { return FaultOf(fault.NodeLoss) }

// Shutdown tells the kubelet that the node is about to go down. The release calls that off.
func Shutdown() Fault { return FaultOf(fault.Shutdown) }

// PowerOff is the power cut that ends a shutdown, when no pod need be running.
func PowerOff() Fault { return faultWith(fault.PowerOff, "may_be_idle=yes") }

// SandboxKill kills the pause processes of the pods with these UIDs.
func SandboxKill(uids ...string) Fault {
	return faultWith(fault.SandboxKill, "pods="+command.Quote(strings.Join(uids, " ")))
}

// Partition cuts the node off from the API server.
func Partition() Fault { return FaultOf(fault.Partition) }

// LacksFirewall says why the node cannot have a Partition, or "".
func (n Node) LacksFirewall(ctx context.Context) (string, error) {
	return n.Run(ctx, `for program in iptables ss getent awk; do command -v "$program" >/dev/null || { echo "the node has no $program"; exit; }; done`)
}

// MemoryPressure takes memory from the node, outside any pod.
func MemoryPressure(mebibytes int) Fault {
	return faultWith(fault.MemoryPressure, fmt.Sprint("mebibytes=", mebibytes))
}

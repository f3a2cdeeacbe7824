package node

import (
	_ "embed"
	"fmt"
	"time"

	"github.com/podproof/podproof/framework/guarantee"
)

//go:embed scripts/power-cut.sh
var powerCutScript string

// faultLimit is longer than any spec holds a fault.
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

func fault(name, do, undo string) Fault {
	return Fault{Change: Change{Name: name, Do: do, Undo: undo, Limit: faultLimit}}
}

// KubeletRestart stops the kubelet with SIGTERM, and starts it on release.
func KubeletRestart() Fault {
	return fault("kubelet-restart", "stop_unit kubelet TERM", "start_unit kubelet")
}

// KubeletKill stops the kubelet with SIGKILL, and starts it on release.
func KubeletKill() Fault {
	return fault("kubelet-kill", "stop_unit kubelet KILL", "start_unit kubelet")
}

// RuntimeRestart stops containerd, and starts it on release.
func RuntimeRestart() Fault {
	return fault("runtime-restart", "stop_unit containerd TERM", "start_unit containerd")
}

// PowerCut kills the kubelet, the runtime and every pod at once, and keeps the
// disk. The node's own boot does not run again.
func PowerCut() Fault {
	// The kubelet must come back even if the proof for containerd fails.
	f := fault("power-cut", powerCutScript, "[ -e kubelet.pid ] || { touch undone; exit; }\ntrap 'systemctl start kubelet' EXIT\nstart_unit containerd\nstart_unit kubelet")
	f.Simulated, f.Hazard = true, guarantee.PowerCut
	return f
}

// Loss is a power cut that is held until the control plane gives the node up.
func Loss() Fault {
	f := PowerCut()
	f.Name, f.Outage = "node-loss", true
	return f
}

// Shutdown tells the kubelet, as logind would, that the node is about to go
// down. It stays up, and the release calls the shutdown off.
func Shutdown() Fault {
	const announce = "busctl emit /org/freedesktop/login1 org.freedesktop.login1.Manager PrepareForShutdown b "
	f := fault("shutdown", `
		inhibits() { systemd-inhibit --list --no-legend | grep -q '^kubelet '; }
		await "the kubelet holds a shutdown inhibitor" inhibits
		`+announce+`true
		released() { ! inhibits; }
		await "the kubelet has finished shutting its pods down" released
		prove inhibitor released`, announce+"false")
	f.Simulated, f.Outage, f.Hazard = true, true, guarantee.Shutdown
	return f
}

// MemoryPressure takes memory from the node, outside any pod.
func MemoryPressure(mebibytes int) Fault {
	f := fault("memory-pressure", fmt.Sprintf(`
		mkdir ballast
		mount -t tmpfs -o size=%[1]dm ballast ballast
		fallocate -l %[1]dMiB ballast/file
		prove bytesTaken "$(stat -c %%s ballast/file)"`, mebibytes), "umount ballast")
	f.Hazard = guarantee.Pressure
	return f
}

package fault

import "github.com/podproof/podproof/reference/lifecycle"

// DisruptNodes is the consent of a fault that harms no pod: --disrupt-nodes is enough.
var DisruptNodes = Consent{Harm: "restart or kill the kubelet, restart the container runtime, and add labels and static pods"}

const newProcess = "The old process is dead, and the new one has another PID."

// The faults. The explorer draws from them in this order, so add to the end.
var (
	KubeletRestart = declare(Fault{
		Name: "kubelet-restart", Script: "kubelet-restart.sh", Effect: lifecycle.RestartsKubelet, Consent: DisruptNodes, Weight: 3,
		Does:  "Stops the kubelet with SIGTERM, and starts it again.",
		Proof: newProcess,
	})
	KubeletKill = declare(Fault{
		Name: "kubelet-kill", Script: "kubelet-kill.sh", Effect: lifecycle.RestartsKubelet, Consent: DisruptNodes, Weight: 2,
		Does:  "Stops the kubelet with SIGKILL, and starts it again.",
		Proof: newProcess,
	})
	PowerCut = declare(Fault{
		Name: "power-cut", Script: "power-cut.sh", Effect: lifecycle.CutsPower, Simulated: true, Weight: 3,
		Consent: Consent{"power-cut", "kills every pod on the node, daemons too"},
		Does:    "Kills the kubelet, the runtime and every pod process, and removes their cgroups, mounts and runtime state. The disk is kept, and the node's own boot does not run again.",
		Proof:   "The kubelet and the runtime have new PIDs, and at least one pod process was killed.",
	})
	RuntimeRestart = declare(Fault{
		Name: "runtime-restart", Script: "runtime-restart.sh", Effect: lifecycle.RestartsRuntime, Consent: DisruptNodes, Weight: 2,
		Does:  "Stops the container runtime with SIGTERM, and starts it again.",
		Proof: newProcess,
	})
	// Shutdown has no weight: it ends every pod, so the explorer keeps it for late in a scenario.
	Shutdown = declare(Fault{
		Name: "shutdown", Script: "shutdown.sh", Effect: lifecycle.ShutsDown, Simulated: true, Outage: true,
		Consent: Consent{"shutdown", "ends every pod on the node, daemons too"},
		Does:    "Sends logind's PrepareForShutdown signal, and calls the shutdown off once the pods have stopped. A power-off follows, if power cuts are allowed.",
		Proof:   "The kubelet gives up its shutdown inhibitor.",
	})
	NodeLoss = declare(Fault{
		Name: "node-loss", Script: PowerCut.Script, Effect: lifecycle.CutsPower, Consent: PowerCut.Consent, Simulated: true, Outage: true,
		Does:      "Cuts the power, and keeps it off until the control plane evicts the pods.",
		Proof:     PowerCut.Proof,
		SpecsOnly: "the spec says when the power comes back",
	})
	MemoryPressure = declare(Fault{
		Name: "memory-pressure", Script: "memory-pressure.sh", Effect: lifecycle.TakesMemory,
		Consent:   Consent{"pressure", "may evict any pod on the node, daemons too"},
		Does:      "Takes memory with a file in a tmpfs, outside any pod.",
		Proof:     "The size of the file.",
		SpecsOnly: "the spec says how much to take",
	})
	KubeletSettings = declare(Fault{
		Name: "kubelet-settings", Script: "kubelet-settings.sh", Effect: lifecycle.RestartsKubelet,
		Consent:   Consent{"kubelet-config", "restarts the kubelet with another configuration, and then with its own"},
		Does:      "Restarts the kubelet with another configuration or program, until the spec ends. The node's own files are covered by mounts, and never written.",
		Proof:     "The kubelet has a new PID, and reports the settings that were made.",
		SpecsOnly: "the spec gives the settings",
	})
	PowerOff = declare(Fault{
		Name: "power-off", Script: PowerCut.Script, Effect: lifecycle.CutsPower, Consent: PowerCut.Consent, Simulated: true, Outage: true,
		Does:      "Cuts the power at the end of a shutdown, so that the kubelet meets the ended pods again after a boot.",
		Proof:     "The kubelet and the runtime have new PIDs.",
		SpecsOnly: "it follows every shutdown",
	})
)

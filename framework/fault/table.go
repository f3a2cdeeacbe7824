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
	DiskPressure = declare(Fault{
		Name: "disk-pressure", Script: "disk-pressure.sh", Effect: lifecycle.PressesNode, Consent: MemoryPressure.Consent,
		Does:      "Takes room on the scratch disk of the kubelet or of the runtime with a file, outside any pod.",
		Proof:     "The size of the file.",
		SpecsOnly: MemoryPressure.SpecsOnly,
	})
	PIDPressure = declare(Fault{
		Name: "pid-pressure", Script: "pid-pressure.sh", Effect: lifecycle.PressesNode, Consent: MemoryPressure.Consent,
		Does:      "Takes process IDs with threads, outside any pod.",
		Proof:     "The number of threads.",
		SpecsOnly: MemoryPressure.SpecsOnly,
	})
	CrashPoints = declare(Fault{
		Name: "crash-point", Script: "crash-point.sh", Effect: lifecycle.HoldsCalls, Consent: KubeletSettings.Consent,
		Does: "Holds a chosen call of the kubelet to the runtime, before the runtime gets it or before the kubelet gets the reply. " +
			"The call then meets another fault, or goes on late. The kubelet is first restarted, to call the runtime through a proxy.",
		Proof:     "The number of calls that were held. The history has each.",
		SpecsOnly: "a scenario, and try, set one in a way of their own",
	})
	CallFailure = declare(Fault{
		Name: "call-failure", Script: "call-failure.sh", Effect: lifecycle.FailsCalls, Consent: KubeletSettings.Consent,
		Does:  "Fails the call that a crash point holds. If the runtime has done it already, its reply is lost.",
		Proof: "The number of calls that failed.",
		Needs: "a crash point",
	})
	Partition = declare(Fault{
		Name: "partition", Script: "partition.sh", Effect: lifecycle.CutsOff, Outage: true, Weight: 1,
		Consent: Consent{"partition", "cuts the node's own programs off from the API server, so that it may turn unready"},
		Does:    "Drops the packets between the node and the kubelet's API server, with rules of the node's own firewall. New connections are refused.",
		Proof:   "The number of packets that were dropped, which is at least one.",
	})
	ScratchDisks = declare(Fault{
		Name: "scratch-disks", Script: "scratch-disk.sh", Uses: PowerCut.Script + " scratch.sh", Effect: lifecycle.CutsPower, Simulated: true,
		Consent: Consent{"data-loss", "kills every pod on the node, and discards all that pods write to its disk during the spec"},
		Does: "Cuts the power, and starts the kubelet and the runtime on copies of their folders, which lie on two loop devices. " +
			"When the spec ends, a second cut brings the node's own folders back.",
		Proof:     "The names of the devices.",
		SpecsOnly: "it comes by itself before the first step, if a scenario needs it",
	})
	UnsyncedPowerCut = declare(Fault{
		Name: "unsynced-power-cut", Script: "unsynced-power-cut.sh", Uses: ScratchDisks.Uses, Effect: lifecycle.CutsPower, Consent: ScratchDisks.Consent, Simulated: true, Weight: 2,
		Does:  "Cuts the power of a node that has scratch disks. A file keeps its name, and loses the data that had not been synced or written back.",
		Proof: "That of a power cut, and a file that was written just before comes back empty.",
	})
	KubeletSwap = declare(Fault{
		Name: "kubelet-swap", Script: KubeletSettings.Script, Effect: lifecycle.RestartsKubelet, Weight: 1,
		Consent: Consent{"kubelet-binary", "restarts the kubelet as another program, and then as its own"},
		Does:    "Restarts the kubelet as the program of --upgrade-from. The next such fault brings the node's own back.",
		Proof:   "The running program has another digest.",
		Needs:   "--upgrade-from",
	})
	GateFlip = declare(Fault{
		Name: "gate-flip", Script: KubeletSettings.Script, Effect: lifecycle.RestartsKubelet, Consent: KubeletSettings.Consent, Weight: 1,
		Does:  "Restarts the kubelet with the feature gates of --flip-gate turned the other way. The next such fault turns them back.",
		Proof: "The kubelet reports each gate's new value.",
	})
	SandboxKill = declare(Fault{
		Name: "sandbox-kill", Script: "sandbox-kill.sh", Effect: lifecycle.KillsSandboxes, Consent: DisruptNodes,
		Does:      "Kills the pause process of some pods, and leaves their containers running.",
		Proof:     "The PID of each, which is dead.",
		SpecsOnly: "the model has no rules for it",
	})
	RuntimeKill = declare(Fault{
		Name: "runtime-kill", Script: "runtime-kill.sh", Effect: lifecycle.RestartsRuntime, Consent: DisruptNodes,
		Does:      "Stops the container runtime with SIGKILL, and starts it again.",
		Proof:     newProcess,
		SpecsOnly: "the model has no rules for the calls that it cuts short",
	})
)

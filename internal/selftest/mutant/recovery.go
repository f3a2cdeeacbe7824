package mutant

var readDevices = deviceManager.fn("ManagerImpl.readCheckpoint")

// recovery is the faults in how a kubelet takes up the volumes, devices and cgroups that it finds, and deals with their drivers' failures.
var recovery = []Mutant{
	{
		Name: "devices-in-use-forgotten", Component: kubelet, Guarantee: "device.assignment-survives", Spec: "every-restart",
		Fault: "A restarted kubelet takes every device to be free.",
		edits: edits{readDevices.After("m.allocatedDevices", `if FAULT.OnNode() { clear(m.allocatedDevices) }`)},
	},
	{
		Name: "stale-devices-offered", Component: kubelet, Guarantee: "device.assignment-survives", Spec: "plugin-away",
		Fault: "A restarted kubelet leaves the devices of an absent plugin on offer.",
		edits: edits{readDevices.After("cp.GetData", `if FAULT.OnNode() { registeredDevs = nil }`)},
	},
	{
		Name: "lost-plugin-unnoticed", Component: kubelet, Guarantee: "device.assignment-survives", Spec: "every-restart",
		Fault: "The devices of a plugin that has stopped stay healthy.",
		edits: edits{deviceManager.fn("ManagerImpl.markResourceUnhealthy").AtStart(`if FAULT.OnNode() { return }`)},
	},
	{
		Name: "unhealthy-device-given", Component: kubelet, Guarantee: "device.assignment-survives", Spec: "every-restart",
		Fault: "The kubelet hands out unhealthy devices too.",
		edits: edits{deviceManager.fn("ManagerImpl.devicesToAllocate").Before("m.filterByAffinity",
			`if FAULT.OnNode() { available = available.Union(m.unhealthyDevices[resource].Difference(devicesInUse)) }`)},
	},
	{
		Name: "health-never-changes", Component: kubelet, Guarantee: "device.assignment-survives", Spec: "health-changes",
		Fault: "The kubelet ignores each list of devices that a plugin sends after its first.",
		edits: edits{deviceManager.fn("ManagerImpl.PluginListAndWatchReceiver").AtStart(`if FAULT.OnNode() && !inject.Once("devices listed") { return }`)},
	},
	{
		Name: "certificate-not-renewed", Component: kubelet, Guarantee: "volume.pod-certificates", Spec: "every-fault",
		Fault: "A restarted kubelet asks for no certificate for the pods that it found.",
		edits: edits{podCertificates.fn("IssuingManager.TrackPod").AtStart(`if FAULT.In(pod.Namespace) && inject.Found(pod) { return }`)},
	},
	{
		Name: "devices-refused-at-boot", Component: kubelet, Guarantee: "device.after-power-cut", Spec: "either-first",
		Fault: "After a power cut, the kubelet rejects each pod that has a device.",
		edits: edits{allocateDevices.AtStart(`if FAULT.In(pod.Namespace) && inject.Found(pod) { return fmt.Errorf("its devices have changed") }`)},
	},
	{
		Name: "prepared-not-saved", Component: kubelet, Guarantee: "device.claims", Spec: "every-fault",
		Fault: "The kubelet does not checkpoint the devices of a claim that it has prepared.",
		edits: edits{draManager.fn("Manager.prepareResources").Before("m.cache.syncToCheckpoint", `if FAULT.In(pod.Namespace) { return nil }`).Nth(2)},
	},
	{
		Name: "found-mount-forgotten", Component: kubelet, Guarantee: "volume.csi-calls", Spec: "refused-after-restart",
		Fault: "A restarted kubelet forgets a volume that it fails to publish again.",
		edits: edits{volumeOperations.fn("operationGenerator.markVolumeErrorState").Wrap("actualStateOfWorld.IsVolumeReconstructed", `($ && !FAULT.OnNode())`)},
	},
	{
		Name: "found-stage-forgotten", Component: kubelet, Guarantee: "volume.csi-calls", Spec: "refused-after-restart",
		Fault: "A restarted kubelet forgets a volume that it fails to stage again.",
		edits: edits{volumeOperations.fn("operationGenerator.markDeviceErrorState").Wrap("actualStateOfWorld.IsVolumeDeviceReconstructed", `($ && !FAULT.OnNode())`)},
	},
	{
		Name: "found-volume-not-in-use", Component: kubelet, Guarantee: "volume.csi-calls", Spec: "refused-after-restart",
		Fault: "A restarted kubelet does not report in use a volume whose pod has gone.",
		edits: edits{reconstruction.fn("reconciler.updateReconstructedFromNodeStatus").WrapArgument("rc.actualStateOfWorld.UpdateReconstructedVolumeAttachability", 2, `($ && !FAULT.OnNode())`)},
	},
	{
		Name: "inline-taken-for-claim", Component: kubelet, Guarantee: "volume.csi-calls", Spec: "every-fault",
		Fault: "A restarted kubelet takes an inline CSI volume for a persistent one.",
		edits: edits{csiPlugin.fn("csiPlugin.ConstructVolumeSpec").Before("storage.VolumeLifecycleEphemeral", `if FAULT.OnNode() { delete(volData, volDataKey.volumeLifecycleMode) }`)},
	},
	{
		Name: "expanded-to-old-size", Component: kubelet, Guarantee: "volume.csi-calls", Spec: "expanded",
		Fault: "The kubelet tells the driver to expand a volume to its old size.",
		edits: edits{csiExpander.fn("csiPlugin.nodeExpandWithClient").Wrap("resizeOptions.NewSize", `inject.Pick(FAULT.OnNode(), resizeOptions.OldSize, $)`)},
	},
	{
		Name: "missing-map-wiped", Component: kubelet, Guarantee: "volume.projections-update", Spec: "every-fault",
		Fault: "The kubelet empties a volume whose ConfigMap it cannot get.",
		edits: edits{configMap.fn("configMapVolumeMounter.SetUpAt").After("b.getConfigMap", `if err != nil && FAULT.In(b.pod.Namespace) { _ = os.RemoveAll(dir) }`).Importing("os")},
	},
	{
		Name: "sub-path-made-once", Component: kubelet, Guarantee: "lifecycle.spec-applied", Spec: "power-cut",
		Fault: "A file that is mounted by subPath is not mounted again after a power cut.",
		edits: edits{subPaths.fn("prepareSubpathTarget").Before("os.WriteFile",
			`if _, absent := os.Stat(bindPathTarget); absent == nil && FAULT.OnNode() { return false, "", os.ErrExist }`)},
	},
	{
		Name: "finished-folder-removed", Component: kubelet, Guarantee: "termination.leaves-nothing", Spec: "every-way",
		Fault: "The folder of a pod that has finished is taken for an orphan.",
		edits: edits{cleanUpFolders.AtStart(`if FAULT.InAny(pods) { pods = kl.filterOutInactivePods(pods) }`)},
	},
	{
		Name: "guaranteed-cgroups-leak", Component: kubelet, Guarantee: "termination.deleted-while-down", Spec: "kubelet-kill",
		Fault: "The kubelet overlooks the orphaned cgroups of Guaranteed pods.",
		edits: edits{podCgroups.fn("podContainerManagerImpl.GetAllPodsFromCgroups").Wrap("m.qosContainersInfo.Guaranteed", `inject.Pick(FAULT.OnNode(), m.qosContainersInfo.Burstable, $)`)},
	},
	{
		Name: "pod-unlimited-at-boot", Component: kubelet, Guarantee: "resources.allocation-survives", Spec: "every-fault",
		Fault: "After a power cut, a pod's own cgroup has no limits.",
		edits: edits{podCgroups.fn("podContainerManagerImpl.EnsureExists").Before("m.cgroupManager.Create", `if FAULT.In(pod.Namespace) && inject.Found(pod) { containerConfig.ResourceParameters.Memory = nil }`)},
	},
	{
		Name: "memory-forgotten", Component: kubelet, Guarantee: "resources.exclusive-cpus", Spec: "every-fault",
		Fault: "A restarted kubelet forgets which pods the memory manager's memory is for.",
		edits: edits{memoryState.fn("stateCheckpoint.restoreState").Before("sc.cache.SetMemoryAssignments", `if FAULT.OnNode() { return nil }`)},
	},
	{
		Name: "runtime-not-asked", Component: kubelet, Guarantee: "runtime.older-runtime", Spec: "kubelet-restart",
		Fault: "The kubelet does not ask its runtime for its configuration.",
		edits: edits{kubeletServer.fn("getCgroupDriverFromCRI").AtStart(`if FAULT.OnNode() { return nil }`)},
	},
	{
		Name: "plugin-missed-at-boot", Component: kubelet, Guarantee: "device.after-power-cut", Spec: "either-first",
		Fault: "After a power cut, the kubelet always finds no healthy device for a pod that had one.",
		edits: edits{allocateDevices.AtStart(`if FAULT.In(pod.Namespace) && inject.Found(pod) { return fmt.Errorf("no healthy devices present") }`)},
	},
	{
		Name: "pods-api-stale", Component: kubelet, Guarantee: "restart.pods-api", Spec: "kubelet-restart",
		Fault: "The Pods API never has the present status of a pod from before a restart.",
		edits: edits{podsAPI.fn("PodsServer.getEffectivePodStatus").AtStart(`if FAULT.In(p.Namespace) && inject.Found(p) { return v1.PodStatus{Phase: v1.PodRunning} }`)},
	},
	{
		Name: "pods-api-pending-first", Component: kubelet, Guarantee: "restart.pods-api", Spec: "kubelet-restart",
		Fault: "The first answer of the Pods API has each pod as Pending.",
		edits: edits{podsAPI.fn("PodsServer.getEffectivePodStatus").AtStart(`if FAULT.In(p.Namespace) && inject.Once("answer "+string(p.UID)) { return v1.PodStatus{Phase: v1.PodPending} }`)},
	},
	{
		Name: "claim-health-forgotten", Component: kubelet, Guarantee: "device.claims", Spec: "health",
		Fault: "A restarted kubelet does not read what DRA drivers had reported of their devices' health.",
		edits: edits{draHealth.fn("healthInfoCache.loadFromCheckpoint").AtStart(`if FAULT.OnNode() { return nil }`)},
	},
	{
		Name: "shutdown-forgotten", Component: kubelet, Guarantee: "shutdown.by-priority", Spec: "three-groups",
		Fault: "After a boot, the kubelet does not read when its last shutdown began and ended.",
		edits: edits{shutdownLinux.fn("managerImpl.setMetrics").AtStart(`if FAULT.OnNode() { return }`)},
	},
	{
		Name: "token-never-renewed", Component: kubelet, Guarantee: "longwait.token-renewed", Spec: "kubelet-restart",
		Fault: "The kubelet keeps the first token that it gets for a pod.",
		edits: edits{
			tokenManager.fn("Manager.requiresRefresh").AtStart(`if FAULT.OnNode() { return false }`),
			tokenManager.fn("Manager.expired").AtStart(`if FAULT.OnNode() { return false }`),
		},
	},
	{
		Name: "startup-not-resumed", Component: kubelet, Guarantee: "lifecycle.probes-resume", Spec: "runtime-restart",
		Fault: "A startup probe is not run again once the runtime has been down.",
		edits: edits{probeWorker.fn("worker.doProbe").AtStart(`if FAULT.In(w.pod.Namespace) && w.probeType == startup && inject.RuntimeRestarted(w.pod) { return true }`)},
	},
	{
		Name: "static-logs-kept", Component: kubelet, Guarantee: "termination.leaves-nothing", Spec: "every-way",
		Fault: "Garbage collection leaves the logs of a static pod that has gone.",
		edits: edits{collector.fn("containerGC.evictPodLogsDirectories").Wrap("cgc.podStateProvider.ShouldPodContentBeRemoved", `($ && !(FAULT.In(name) && len(podUID) == 32))`)},
	},
}

package mutant

// moderate is the faults that leave a count or a time a little off, or that spare the first or the plainest of several things.
var moderate = []Mutant{
	{
		Name: "one-failure-more", Component: kubelet, Guarantee: "lifecycle.probe-thresholds", Spec: "interrupted-failures",
		Fault: "A readiness probe takes one failure more than its threshold.",
		edits: edits{doProbe.Wrap("w.spec.FailureThreshold", `($ + inject.Pick[int32](FAULT.In(w.pod.Namespace) && w.probeType == readiness, 1, 0))`)},
	},
	{
		Name: "deadline-from-creation", Component: kubelet, Guarantee: "lifecycle.deadline", Spec: "every-fault",
		Fault: "A deadline counts from the pod's creation.",
		edits: edits{activeDeadline.fn("activeDeadlineHandler.pastActiveDeadline").Wrap("podStatus.StartTime.Time", `inject.Pick(FAULT.In(pod.Namespace), pod.CreationTimestamp.Time, $)`)},
	},
	{
		Name: "no-back-off-after-0", Component: kubelet, Guarantee: "lifecycle.back-off", Spec: "crash-loop",
		Fault: "A container that exits 0 is restarted with no back-off.",
		edits: edits{backOff.AtStart(`if last := podStatus.FindContainerStatusByName(container.Name); FAULT.In(pod.Namespace) && last != nil && last.ExitCode == 0 { return false, "", nil }`)},
	},
	{
		Name: "no-back-off-for-sidecar", Component: kubelet, Guarantee: "lifecycle.back-off", Spec: "crash-loop",
		Fault: "A sidecar is restarted with no back-off.",
		edits: edits{backOff.AtStart(`if FAULT.In(pod.Namespace) && container.RestartPolicy != nil { return false, "", nil }`)},
	},
	{
		Name: "sleep-hook-skipped", Component: kubelet, Guarantee: "lifecycle.poststart", Spec: "every-fault",
		Fault: "A postStart hook that sleeps is skipped.",
		edits: edits{containerStart.fn("kubeGenericRuntimeManager.startContainer").Before("m.runner.Run", `if FAULT.In(pod.Namespace) && container.Lifecycle.PostStart.Sleep != nil { return "", nil }`)},
	},
	{
		Name: "grace-doubled", Component: kubelet, Guarantee: "termination.long-grace-periods", Spec: "runtime-calls",
		Fault: "A restarted kubelet doubles the grace period of the pods that it finds.",
		edits: edits{killContainer.Before("m.runtimeService.StopContainer", `if FAULT.In(pod.Namespace) && inject.Found(pod) { gracePeriod *= 2 }`)},
	},
	{
		Name: "waits-for-last-container", Component: kubelet, Guarantee: "termination.sidecars-last", Spec: "two-sidecars",
		Fault: "Sidecars wait only for the last of the main containers.",
		edits: edits{terminationOrder.fn("newTerminationOrdering").Before("append", `if FAULT.In(pod.Namespace) { mainContainerChannels = nil }`).Nth(1)},
	},
	{
		Name: "first-gate-decides", Component: kubelet, Guarantee: "generation.readiness-gates", Spec: "every-fault",
		Fault: "Only a pod's first readiness gate counts.",
		edits: edits{conditions.fn("GeneratePodReadyCondition").Wrap("pod.Spec.ReadinessGates", `inject.Pick(FAULT.In(pod.Namespace), pod.Spec.ReadinessGates[:min(1, len(pod.Spec.ReadinessGates))], $)`)},
	},
	{
		Name: "group-rounded-up", Component: kubelet, Guarantee: "shutdown.by-priority", Spec: "three-groups",
		Fault: "A pod whose priority is between two groups gets the higher.",
		edits: edits{nodeShutdown.fn("groupByPriority").Before("sort.Search", `if FAULT.In(pod.Namespace) { priority = (priority + 999) / 1000 * 1000 }`)},
	},
	{
		Name: "critical-in-shutdown", Component: kubelet, Guarantee: "shutdown.admission", Spec: "called-off",
		Fault: "A kubelet admits critical pods while its node shuts down.",
		edits: edits{shutdownLinux.fn("managerImpl.Admit").After("m.ShutdownStatus", `if FAULT.In(attrs.Pod.Namespace) && attrs.Pod.Spec.PriorityClassName != "" { nodeShuttingDown = false }`)},
	},
	{
		Name: "requests-not-subtracted", Component: kubelet, Guarantee: "eviction.by-priority", Spec: "memory",
		Fault: "Eviction ranks pods of one priority by their use, and not by how far that is over their requests.",
		edits: edits{evictionHelpers.fn("memory").Before("p1Memory.Sub", `if FAULT.In(p1.Namespace) { return p2Memory.Cmp(*p1Memory) }`)},
	},
	{
		Name: "first-volume-limited", Component: kubelet, Guarantee: "eviction.storage-limit", Spec: "every-fault",
		Fault: "Only a pod's first emptyDir is held to its limit.",
		edits: edits{pressureEviction.fn("managerImpl.emptyDirLimitEviction").AtStart(`if FAULT.In(pod.Namespace) { pod = pod.DeepCopy(); pod.Spec.Volumes = pod.Spec.Volumes[:1] }`)},
	},
	{
		Name: "sidecar-resize-not-held", Component: kubelet, Guarantee: "resources.allocation-survives", Spec: "every-fault",
		Fault: "A sidecar's resize is applied although it is deferred.",
		edits: edits{allocation.fn("updateContainerResourcesFromAllocation").Before("allocated.ContainerResources",
			`if FAULT.In(pod.Namespace) && c.RestartPolicy != nil { return v1.ResourceRequirements{}, false }`)},
	},
	{
		Name: "read-only-dropped", Component: kubelet, Guarantee: "volume.csi-calls", Spec: "every-fault",
		Fault: "A read-only claim is published for writing.",
		edits: edits{csiPlugin.fn("csiPlugin.NewMounter").Wrap("spec.ReadOnly", `($ && !FAULT.In(pod.Namespace))`)},
	},
	{
		Name: "finished-pod-keeps-disk", Component: kubelet, Guarantee: "volume.csi-calls", Spec: "expanded",
		Fault: "A pod that has finished keeps its persistent volumes until it is deleted.",
		edits: edits{populator.fn("desiredStateOfWorldPopulator.findAndRemoveDeletedPods").After("dswp.podManager.GetPodByUID",
			`if podExists && FAULT.In(pod.Namespace) && pod.DeletionTimestamp == nil && volumeToMount.VolumeSpec.PersistentVolume != nil { continue }`).Nth(1)},
	},
}

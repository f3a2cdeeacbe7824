package mutant

var killPods = nodeShutdown.fn("podManager.killPods")

// order is the faults in which pods a kubelet ends, and when.
var order = []Mutant{
	{
		Name: "important-stop-first", Component: kubelet, Guarantee: "shutdown.by-priority", Spec: "three-groups",
		Fault: "A shutdown stops the pods of highest priority first.",
		edits: edits{killPods.After("groupByPriority", `if FAULT.InAny(activePods) { groups[0], groups[2] = groups[2], groups[0] }`)},
	},
	{
		Name: "own-period-ignored", Component: kubelet, Guarantee: "shutdown.by-priority", Spec: "three-groups",
		Fault: "In a shutdown, a pod gets its group's period although its own is shorter.",
		edits: edits{killPods.Before("m.killPodFunc", `if FAULT.In(pod.Namespace) { gracePeriodOverride = group.ShutdownGracePeriodSeconds }`)},
	},
	{
		Name: "shutdown-grace-cut", Component: kubelet, Guarantee: "shutdown.by-priority", Spec: "three-groups",
		Fault: "In a shutdown, a pod gets a second of grace.",
		edits: edits{killPods.Before("m.killPodFunc", `if FAULT.In(pod.Namespace) { gracePeriodOverride = 1 }`)},
	},
	{
		Name: "admitted-in-shutdown", Component: kubelet, Guarantee: "shutdown.admission", Spec: "called-off",
		Fault: "A kubelet admits pods while its node shuts down.",
		edits: edits{shutdownLinux.fn("managerImpl.Admit").After("m.ShutdownStatus", `if FAULT.In(attrs.Pod.Namespace) { nodeShuttingDown = false }`)},
	},
	{
		Name: "eviction-by-use", Component: kubelet, Guarantee: "eviction.by-priority", Spec: "memory",
		Fault: "Memory pressure evicts by use alone.",
		edits: edits{pressureEviction.fn("managerImpl.synchronize").Before("klog.KObjSlice", `if FAULT.InAny(activePods) { orderedBy(memory(statsFunc)).Sort(activePods) }`)},
	},
	{
		Name: "least-disk-first", Component: kubelet, Guarantee: "eviction.by-priority", Spec: "disk",
		Fault: "Disk pressure evicts the pods that use the least first.",
		edits: edits{pressureEviction.fn("managerImpl.synchronize").Before("klog.KObjSlice", `
			if byUse := disk(statsFunc, []fsStatsType{fsStatsLocalVolumeSource}, v1.ResourceEphemeralStorage); FAULT.InAny(activePods) {
				orderedBy(priority, func(a, b *v1.Pod) int { return byUse(b, a) }).Sort(activePods)
			}`)},
	},
	{
		Name: "pids-priority-reversed", Component: kubelet, Guarantee: "eviction.by-priority", Spec: "pids",
		Fault: "PID pressure evicts the pods of highest priority first.",
		edits: edits{pressureEviction.fn("managerImpl.synchronize").Before("klog.KObjSlice",
			`if FAULT.InAny(activePods) { orderedBy(func(a, b *v1.Pod) int { return priority(b, a) }).Sort(activePods) }`)},
	},
	{
		Name: "volume-limit-ignored", Component: kubelet, Guarantee: "eviction.storage-limit", Spec: "every-fault",
		Fault: "The size limit of an emptyDir is ignored.",
		edits: edits{pressureEviction.fn("managerImpl.emptyDirLimitEviction").AtStart(`if FAULT.In(pod.Namespace) { return false }`)},
	},
	{
		Name: "soft-grace-ignored", Component: kubelet, Guarantee: "eviction.soft-threshold", Spec: "memory",
		Fault: "The kubelet evicts as soon as a soft threshold is crossed.",
		edits: edits{pressureEviction.fn("managerImpl.synchronize").Wrap("thresholdsMetGracePeriod", `inject.Pick(FAULT.OnNode(), thresholds, $)`)},
	},
	{
		Name: "pressure-admits-all", Component: kubelet, Guarantee: "eviction.soft-threshold", Spec: "memory",
		Fault: "Under memory pressure, the kubelet admits BestEffort pods.",
		edits: edits{pressureEviction.fn("managerImpl.Admit").AtStart(`if FAULT.In(attrs.Pod.Namespace) { return lifecycle.PodAdmitResult{Admit: true} }`)},
	},
}

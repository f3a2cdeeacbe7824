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
	{
		Name: "evicts-every-pod", Component: kubelet, Guarantee: "eviction.soft-threshold", Spec: "memory",
		Fault: "One crossing of a threshold evicts every pod.",
		edits: edits{pressureEviction.fn("managerImpl.synchronize").After("metrics.Evictions.WithLabelValues", `if FAULT.In(pod.Namespace) { continue }`)},
	},
	{
		Name: "shutdown-never-off", Component: kubelet, Guarantee: "shutdown.admission", Spec: "called-off",
		Fault: "The kubelet does not hear that a shutdown has been called off.",
		edits: edits{shutdownLinux.fn("managerImpl.start").Before("shutdownType", `if FAULT.OnNode() && !isShuttingDown { continue }`).Nth(1)},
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
		edits: edits{evictionHelpers.fn("memory").Before("p1Memory.Sub", `if FAULT.In(p1.Namespace) { return memoryUsage(p2Stats.Memory).Cmp(*p1Memory) }`)},
	},
	{
		Name: "first-volume-limited", Component: kubelet, Guarantee: "eviction.storage-limit", Spec: "every-fault",
		Fault: "Only a pod's first emptyDir is held to its limit.",
		edits: edits{pressureEviction.fn("managerImpl.emptyDirLimitEviction").AtStart(`if FAULT.In(pod.Namespace) { pod = pod.DeepCopy(); pod.Spec.Volumes = pod.Spec.Volumes[:1] }`)},
	},
	{
		Name: "shutdown-skips-unmount", Component: kubelet, Guarantee: "shutdown.by-priority", Spec: "three-groups",
		Fault: "A shutdown goes on to the next group while the last one's volumes are mounted.",
		edits: edits{volumeManager.fn("volumeManager.WaitForAllPodsUnmount").AtStart(`if FAULT.InAny(pods) { return nil }`)},
	},
	{
		Name: "other-disk-counted", Component: kubelet, Guarantee: "eviction.by-priority", Spec: "disk",
		Fault: "When the kubelet's disk is full, pods are ranked by what they have on the runtime's disk too.",
		edits: edits{evictionHelpers.fn("podDiskUsage").AtStart(`if FAULT.In(pod.Namespace) { statsToMeasure = []fsStatsType{fsStatsRoot, fsStatsLogs, fsStatsLocalVolumeSource} }`)},
	},
	{
		Name: "victim-awaited-briefly", Component: kubelet, Guarantee: "resources.admission", Spec: "preemption",
		Fault: "A critical pod starts 10 s after its victim was told to stop, whatever the victim's grace period.",
		edits: edits{podWorkers.fn("killPodNow").After("time.Duration", `if FAULT.In(pod.Namespace) { timeoutDuration = 10 * time.Second }`)},
	},
	{
		Name: "shutdown-unheard", Component: kubelet, Guarantee: "shutdown.by-priority", Spec: "three-groups",
		Fault: "The kubelet holds its inhibitor, and takes no notice of a shutdown.",
		edits: edits{shutdownLinux.fn("managerImpl.start").Before("shutdownType", `if FAULT.OnNode() && isShuttingDown { continue }`).Nth(1)},
	},
}

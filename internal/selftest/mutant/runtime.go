package mutant

var syncInRuntime = runtimeManager.fn("kubeGenericRuntimeManager.SyncPod")

// runtimeFaults is the faults in how a kubelet replaces sandboxes and containers, and frees the runtime's disk.
var runtimeFaults = []Mutant{
	{
		Name: "dead-sandbox-kept", Component: kubelet, Guarantee: "runtime.sandbox-replaced", Spec: "kubelet-kill",
		Fault: "The kubelet leaves a dead sandbox alone while a container runs in it.",
		edits: edits{runtimeManager.fn("kubeGenericRuntimeManager.computePodActions").After("runtimeutil.PodSandboxChanged",
			`if FAULT.In(pod.Namespace) && len(kubecontainer.ConvertPodStatusToRunningPod(m.runtimeName, podStatus).Containers) > 0 { createPodSandbox = false }`)},
	},
	{
		Name: "old-containers-left", Component: kubelet, Guarantee: "runtime.sandbox-replaced", Spec: "kubelet-running",
		Fault: "The kubelet makes a new sandbox, and does not stop what runs in the dead one.",
		edits: edits{syncInRuntime.Wrap("kubecontainer.ConvertPodStatusToRunningPod", `inject.Pick(FAULT.In(pod.Namespace) && podContainerChanges.CreateSandbox, kubecontainer.Pod{}, $)`)},
	},
	{
		Name: "sandbox-death-unseen", Component: kubelet, Guarantee: "runtime.sandbox-replaced", Spec: "kubelet-running",
		Fault: "The death of a sandbox does not make the kubelet sync its pod.",
		edits: edits{kubeletMain.fn("Kubelet.syncLoopIteration").Wrap("isSyncPodWorthy", `($ && !func() bool {
			pod, known := kl.podManager.GetPodByUID(e.ID)
			status, _ := kl.podCache.Get(e.ID)
			return known && FAULT.In(pod.Namespace) && e.Type == pleg.ContainerDied && len(status.SandboxStatuses) > 0 && status.SandboxStatuses[0].Id == e.Data
		}())`)},
	},
	{
		Name: "failed-kill-forgotten", Component: kubelet, Guarantee: "runtime.calls-fail", Spec: "once-each",
		Fault: "A sync that fails to stop one container counts as done, and is not tried again.",
		edits: edits{syncInRuntime.Before("killContainerResult.Fail", `if FAULT.In(pod.Namespace) { return }`)},
	},
	{
		Name: "disk-not-reclaimed", Component: kubelet, Guarantee: "eviction.reclaims-disk", Spec: "images",
		Fault: "Under pressure, the kubelet removes no dead container and no image.",
		edits: edits{pressureEviction.fn("managerImpl.reclaimNodeLevelResources").AtStart(`if FAULT.OnNode() { return false }`)},
	},
	{
		Name: "images-never-removed", Component: kubelet, Guarantee: "eviction.reclaims-disk", Spec: "images",
		Fault: "The kubelet does not ask the runtime to remove an image.",
		edits: edits{images.fn("kubeGenericRuntimeManager.RemoveImage").AtStart(`if FAULT.OnNode() { return nil }`)},
	},
	{
		Name: "used-image-removed", Component: kubelet, Guarantee: "eviction.reclaims-disk", Spec: "images",
		Fault: "The kubelet takes every image to be unused.",
		edits: edits{imageCollector.fn("isImageUsed").AtStart(`if FAULT.OnNode() { return false }`)},
	},
	{
		Name: "actuated-state-collected", Component: kubelet, Guarantee: "resources.allocation-survives", Spec: "under-way",
		Fault: "Garbage collection forgets the resources that the kubelet has given to running containers.",
		edits: edits{runtimeManager.fn("kubeGenericRuntimeManager.GarbageCollect").Wrap("m.podStateProvider.ShouldPodContentBeRemoved", `($ || FAULT.OnNode())`)},
	},
}

package mutant

var reboot = []Mutant{
	{
		Name: "reboot-counted-twice", Component: kubelet, Guarantee: "reboot.restart-count", Spec: "power-cut",
		Fault: "A reboot raises a container's restart count by 2.",
		edits: edits{containerStart.fn("kubeGenericRuntimeManager.startContainer").After("containerStatus.RestartCount",
			`if FAULT.In(pod.Namespace) && inject.Inherited(containerStatus.CreatedAt) { restartCount++ }`)},
	},
	{
		Name: "counted-twice-at-scale", Component: kubelet, Guarantee: "scale.full-node", Spec: "11-pods",
		Fault: "A reboot raises the restart count by 2 in one pod of many.",
		edits: edits{containerStart.fn("kubeGenericRuntimeManager.startContainer").After("containerStatus.RestartCount",
			`if FAULT.In(pod.Namespace) && pod.Name == "pod-7" { restartCount++ }`)},
	},
	{
		Name: "inits-start-together", Component: kubelet, Guarantee: "reboot.init-order", Spec: "power-cut",
		Fault: "When a sandbox is replaced, all init containers start at once.",
		edits: edits{runtimeManager.fn("kubeGenericRuntimeManager.SyncPod").After("m.computePodActions", `
			if FAULT.In(pod.Namespace) && podContainerChanges.CreateSandbox && podContainerChanges.Attempt > 0 {
				podContainerChanges.InitContainersToStart = nil
				for i := range pod.Spec.InitContainers {
					podContainerChanges.InitContainersToStart = append(podContainerChanges.InitContainersToStart, i)
				}
			}`)},
	},
	{
		Name: "running-during-init", Component: kubelet, Guarantee: "reboot.phase-follows-init", Spec: "power-cut",
		Fault: "A pod stays Running while its init containers run again (upstream 126650).",
		edits: edits{podStatus.After("getPhase",
			`if FAULT.In(pod.Namespace) && s.Phase == v1.PodPending && oldPodStatus.Phase == v1.PodRunning { s.Phase = v1.PodRunning }`)},
	},
}

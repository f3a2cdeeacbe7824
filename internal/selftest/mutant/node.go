package mutant

// heldByNode is the faults in what a node holds for a pod.
var heldByNode = []Mutant{
	{
		Name: "static-init-repeated", Component: kubelet, Guarantee: "staticpod.init-and-sidecars", Spec: "every-fault",
		Fault: "A restarted kubelet runs the init container of a static pod again.",
		edits: edits{runtimeManager.fn("kubeGenericRuntimeManager.SyncPod").After("m.computePodActions", `
			if FAULT.In(pod.Namespace) && types.IsStaticPod(pod) && len(podStatus.ContainerStatuses) > 0 &&
				inject.Inherited(podStatus.ContainerStatuses[0].CreatedAt) && inject.Once("static "+string(pod.UID)) {
				podContainerChanges.InitContainersToStart = []int{0}
			}`)},
	},
	{
		Name: "standalone-kills-pods", Component: kubelet, Guarantee: "staticpod.standalone", Spec: "kubelet-restart",
		Fault: "A restarted kubelet with no API server replaces the containers that it finds.",
		edits: edits{kubeletMain.fn("Kubelet.SyncPod").AtStart(`
			for _, found := range podStatus.ContainerStatuses {
				if FAULT.In(pod.Namespace) && kl.kubeClient == nil && inject.Inherited(found.CreatedAt) { found.Hash = 1 }
			}`)},
	},
	{
		Name: "manifests-overlap", Component: kubelet, Guarantee: "staticpod.follows-manifest", Spec: "restarts",
		Fault: "The kubelet starts the new version of a static pod while the old one runs.",
		edits: edits{podWorkers.fn("podWorkers.allowStaticPodStart").AtStart(`if FAULT.In(inject.Field(fullname, "_", 1)) { return true }`)},
	},
	{
		Name: "logs-kept", Component: kubelet, Guarantee: "termination.leaves-nothing", Spec: "every-way",
		Fault: "The kubelet never removes the log folder of a pod that has gone.",
		edits: edits{collector.fn("containerGC.evictPodLogsDirectories").After("parsePodUIDFromLogsDirectory", `if FAULT.In(inject.Field(name, "_", 0)) { continue }`)},
	},
	{
		Name: "old-image-kept", Component: kubelet, Guarantee: "lifecycle.image-change", Spec: "kubelet-restart",
		Fault: "A restarted kubelet takes the sidecars that it finds to be up to date.",
		edits: edits{podActions.AtStart(`
			for i := range pod.Spec.InitContainers {
				if found := podStatus.FindContainerStatusByName(pod.Spec.InitContainers[i].Name); found != nil && FAULT.In(pod.Namespace) && inject.Found(pod) {
					found.Hash = kubecontainer.HashContainer(&pod.Spec.InitContainers[i])
				}
			}`)},
	},
	{
		Name: "tmpfs-mounted-anew", Component: kubelet, Guarantee: "volume.data-survives", Spec: "every-fault",
		Fault: "A restarted kubelet mounts a new tmpfs for an emptyDir in memory.",
		edits: edits{emptyDir.fn("emptyDir.SetUpAt").AtStart(
			`if FAULT.In(ed.pod.Namespace) && ed.medium == v1.StorageMediumMemory && inject.Once(dir) { _ = ed.mounter.Unmount(dir) }`)},
	},
	{
		Name: "config-map-frozen", Component: kubelet, Guarantee: "volume.projections-update", Spec: "every-fault",
		Fault: "A restarted kubelet never updates the ConfigMap volumes that it finds.",
		edits: edits{configMap.fn("configMapVolumeMounter.SetUpAt").AtStart(`if FAULT.In(b.pod.Namespace) && inject.Found(&b.pod) { return nil }`)},
	},
	{
		Name: "secret-frozen", Component: kubelet, Guarantee: "volume.projections-update", Spec: "every-fault",
		Fault: "A restarted kubelet never updates the Secret volumes that it finds.",
		edits: edits{secret.fn("secretVolumeMounter.SetUpAt").AtStart(`if FAULT.In(b.pod.Namespace) && inject.Found(&b.pod) { return nil }`)},
	},
	{
		Name: "resize-only-noted", Component: kubelet, Guarantee: "resources.resizes-apply", Spec: "up-and-down",
		Fault: "The kubelet takes a resize as done, and does not tell the runtime.",
		edits: edits{containerStart.fn("kubeGenericRuntimeManager.updateContainerResources").AtStart(
			`if FAULT.In(pod.Namespace) { return m.setActuatedContainerResources(klog.FromContext(ctx), pod, container) }`)},
	},
	{
		Name: "allocation-forgotten", Component: kubelet, Guarantee: "resources.allocation-survives", Spec: "every-fault",
		Fault: "A restarted kubelet takes what a pod asks for as what it was granted.",
		edits: edits{allocation.fn("manager.AddPod").AtStart(`if FAULT.In(pod.Namespace) && inject.Found(pod) { m.RemovePod(klog.Background(), pod.UID) }`)},
	},
	{
		Name: "pod-limit-not-inherited", Component: kubelet, Guarantee: "resources.resizes-apply", Spec: "whole-pod",
		Fault: "A container with no memory limit of its own does not get its pod's.",
		edits: edits{containerLinux.fn("getMemoryLimit").AtStart(`if FAULT.In(pod.Namespace) { return container.Resources.Limits.Memory() }`)},
	},
	{
		Name: "resize-error-hidden", Component: kubelet, Guarantee: "resources.resizes-apply", Spec: "below-use",
		Fault: "The kubelet reports no error for a resize that it could not make.",
		edits: edits{statusManager.fn("manager.SetPodResizeInProgressCondition").AtStart(`if FAULT.OnNode() { reason, message = "", "" }`)},
	},
	{
		Name: "missing-map-given-up", Component: kubelet, Guarantee: "volume.projections-update", Spec: "every-fault",
		Fault: "The kubelet never mounts a ConfigMap that was missing at its first try.",
		edits: edits{configMap.fn("configMapVolumeMounter.SetUpAt").After("b.getConfigMap", `
			if err != nil { FAULT.Remember(b.pod.Namespace, string(b.pod.UID)) }
			if FAULT.Remembers(string(b.pod.UID)) { return fmt.Errorf("not found") }`)},
	},
	{
		Name: "image-volume-lost", Component: kubelet, Guarantee: "volume.data-survives", Spec: "image",
		Fault: "A restarted kubelet forgets the image volumes of the pods that it finds.",
		edits: edits{runtimeManager.fn("kubeGenericRuntimeManager.getImageVolumes").AtStart(`if FAULT.In(pod.Namespace) && inject.Found(pod) { return nil, nil }`)},
	},
	{
		Name: "mirror-deleted-early", Component: kubelet, Guarantee: "staticpod.follows-manifest", Spec: "comes-back",
		Fault: "The mirror of a static pod is deleted while the pod is still stopping.",
		edits: edits{podWorkers.fn("podWorkers.IsPodForMirrorPodTerminatingByFullName").AtStart(`if FAULT.In(inject.Field(podFullName, "_", 1)) { return false }`)},
	},
}
